# The works that Methods may cite, by their citation.
Al Hosni and Starkey (2022): Al Hosni, O. and Starkey, A. (2022). Assessing the stability and selection performance of feature selection methods under different data complexity. International Arab Journal of Information Technology 19(3A).
Barber and Candès (2015): Barber, R. F. and Candès, E. J. (2015). Controlling the false discovery rate via knockoffs. Annals of Statistics 43.
Benjamini and Hochberg (1995): "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal Statistical Society B 57."
Benjamini and Yekutieli (2001): Benjamini, Y. and Yekutieli, D. (2001). The control of the false discovery rate in multiple testing under dependency. Annals of Statistics 29.
Bommert and Rahnenführer (2020): Bommert, A. and Rahnenführer, J. (2020). Adjusted measures for feature selection stability for data sets with similar features. Machine Learning, Optimization, and Data Science (LOD).
Bommert et al. (2022): Bommert, A., Welchowski, T., Schmid, M. and Rahnenführer, J. (2022). Benchmark of filter methods for feature selection in high-dimensional gene expression survival data. Briefings in Bioinformatics 23.
Candès et al. (2018): "Candès, E., Fan, Y., Janson, L. and Lv, J. (2018). Panning for gold: model-X knockoffs for high dimensional controlled variable selection. Journal of the Royal Statistical Society B 80."
Clopper and Pearson (1934): Clopper, C. J. and Pearson, E. S. (1934). The use of confidence or fiducial limits illustrated in the case of the binomial. Biometrika 26.
Cohen (1960): Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and Psychological Measurement 20.
Cox (1972): Cox, D. R. (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34.
Davis et al. (2006): "Davis, C. A. et al. (2006). Reliable gene signatures for microarray classification: assessment of stability and performance. Bioinformatics 22."
Demšar (2006): Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. Journal of Machine Learning Research 7.
Dice (1945): Dice, L. R. (1945). Measures of the amount of ecologic association between species. Ecology 26.
Ding and Peng (2005): Ding, C. and Peng, H. (2005). Minimum redundancy feature selection from microarray gene expression data. Journal of Bioinformatics and Computational Biology 3.
Dunne et al. (2002): Dunne, K., Cunningham, P. and Azuaje, F. (2002). Solutions to instability problems with sequential wrapper-based approaches to feature selection. Technical report, Trinity College Dublin.
Gerard (2020): Gerard, D. (2020). Data-based RNA-seq simulations by binomial thinning. BMC Bioinformatics 21.
Geurts et al. (2006): Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. Machine Learning 63.
Guyon et al. (2002): Guyon, I., Weston, J., Barnhill, S. and Vapnik, V. (2002). Gene selection for cancer classification using support vector machines. Machine Learning 46.
Han and Yu (2012): Han, Y. and Yu, L. (2012). A variance reduction framework for stable feature selection. Statistical Analysis and Data Mining 5.
Harrell et al. (1982): Harrell, F. E., Califf, R. M., Pryor, D. B., Lee, K. L. and Rosati, R. A. (1982). Evaluating the yield of medical tests. JAMA 247.
Hastie et al. (2020): Hastie, T., Tibshirani, R. and Tibshirani, R. J. (2020). Best subset, forward stepwise or lasso? Analysis and recommendations based on extensive comparisons. Statistical Science 35.
Jaccard (1901): Jaccard, P. (1901). Étude comparative de la distribution florale dans une portion des Alpes et du Jura. Bulletin de la Société Vaudoise des Sciences Naturelles 37.
Jurman et al. (2008): Jurman, G. et al. (2008). Algebraic stability indicators for ranked lists in molecular profiling. Bioinformatics 24.
Kalousis et al. (2007): "Kalousis, A., Prados, J. and Hilario, M. (2007). Stability of feature selection algorithms: a study on high-dimensional spaces. Knowledge and Information Systems 12."
Kendall (1938): Kendall, M. G. (1938). A new measure of rank correlation. Biometrika 30.
Kononenko (1994): "Kononenko, I. (1994). Estimating attributes: analysis and extensions of RELIEF. European Conference on Machine Learning."
Kraskov et al. (2004): Kraskov, A., Stögbauer, H. and Grassberger, P. (2004). Estimating mutual information. Physical Review E 69.
Kuncheva (2007): Kuncheva, L. I. (2007). A stability index for feature selection. IASTED Conference on Artificial Intelligence and Applications.
Kursa and Rudnicki (2010): Kursa, M. B. and Rudnicki, W. R. (2010). Feature selection with the Boruta package. Journal of Statistical Software 36.
Lustgarten et al. (2009): Lustgarten, J. L., Gopalakrishnan, V. and Visweswaran, S. (2009). Measuring stability of feature selection in biomedical datasets. AMIA Annual Symposium Proceedings.
Meinshausen and Bühlmann (2010): Meinshausen, N. and Bühlmann, P. (2010). Stability selection. Journal of the Royal Statistical Society B 72.
Moulos et al. (2013): Moulos, P., Kanaris, I. and Bontempi, G. (2013). Stability of feature selection algorithms for classification in high-throughput genomics datasets. IEEE International Conference on BioInformatics and BioEngineering.
Nogueira and Brown (2016): Nogueira, S. and Brown, G. (2016). Measuring the stability of feature selection. ECML PKDD.
Nogueira et al. (2018): Nogueira, S., Sechidis, K. and Brown, G. (2018). On the stability of feature selection algorithms. Journal of Machine Learning Research 18.
Novovičová et al. (2009): Novovičová, J., Somol, P. and Pudil, P. (2009). A new measure of feature selection algorithms' stability. IEEE International Conference on Data Mining Workshops.
Ochiai (1957): Ochiai, A. (1957). Zoogeographical studies on the soleoid fishes found in Japan and its neighbouring regions. Bulletin of the Japanese Society of Scientific Fisheries 22.
Pedregosa et al. (2011): "Pedregosa, F. et al. (2011). Scikit-learn: machine learning in Python. Journal of Machine Learning Research 12."
Robinson and Oshlack (2010): Robinson, M. D. and Oshlack, A. (2010). A scaling normalization method for differential expression analysis of RNA-seq data. Genome Biology 11.
Sechidis et al. (2020): Sechidis, K., Papangelou, K., Nogueira, S., Weatherall, J. and Brown, G. (2020). On the stability of feature selection in the presence of feature correlations. ECML PKDD 2019.
Smyth (2004): Smyth, G. K. (2004). Linear models and empirical Bayes methods for assessing differential expression in microarray experiments. Statistical Applications in Genetics and Molecular Biology 3.
Somol and Novovičová (2010): Somol, P. and Novovičová, J. (2010). Evaluating stability and comparing output of feature selectors that optimize feature subset cardinality. IEEE Transactions on Pattern Analysis and Machine Intelligence 32.
Tibshirani (1996): Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. Journal of the Royal Statistical Society B 58.
Wald et al. (2013): Wald, R., Khoshgoftaar, T. M. and Napolitano, A. (2013). Stability of filter- and wrapper-based feature subset selection. IEEE International Conference on Tools with Artificial Intelligence.
Webber et al. (2010): Webber, W., Moffat, A. and Zobel, J. (2010). A similarity measure for indefinite rankings. ACM Transactions on Information Systems 28.
Wilson (1927): Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. Journal of the American Statistical Association 22.
Yu et al. (2012): Yu, L., Han, Y. and Berens, M. E. (2012). Stable gene selection from microarray data via sample weighting. IEEE/ACM Transactions on Computational Biology and Bioinformatics 9.
Zou and Hastie (2005): Zou, H. and Hastie, T. (2005). Regularization and variable selection via the elastic net. Journal of the Royal Statistical Society B 67.
Zucknick et al. (2008): Zucknick, M., Richardson, S. and Stronach, E. A. (2008). Comparing the characteristics of gene expression profiles derived by univariate and multivariate classification methods. Statistical Applications in Genetics and Molecular Biology 7.
