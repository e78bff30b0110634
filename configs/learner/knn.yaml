# Kernel-weighted nearest neighbours, with k chosen by leave-one-out error
_target_: simstudy.learners.knn.KNN
k: null
max_k: 25
kernel: gaussian
