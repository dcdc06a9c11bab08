# Rscript benchmarks/peer.R INPUT OUTPUT K
arguments <- commandArgs(trailingOnly = TRUE)
data.table::setDTthreads(0)
values <- as.matrix(data.table::fread(arguments[1]))
k <- as.integer(arguments[3])
scores <- if (ncol(values) > 1000) irlba::prcomp_irlba(values, k)$x else prcomp(values, rank. = k)$x
data.table::fwrite(data.table::as.data.table(scores), if (arguments[2] == "-") "" else arguments[2])
