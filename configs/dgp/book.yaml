# The law of Benkeser and Chambaz's book: one confounder, a binary treatment, a Beta outcome
_target_: simstudy.dgps.book.Book
