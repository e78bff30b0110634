# The book's family of laws Pi_h, for h from -1 to 1
_target_: simstudy.dgps.book.BookFamily
h: 0.0
