# The four microarray studies of the genomics paper, downloaded on first use
_target_: simbench.data.load_public
name: [hbc, mll, golub, dlbcl]
scale: raw
