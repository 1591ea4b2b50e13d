# The claims study (Kaushik et al.): the top 9 codes by six selectors, under five classifiers, on
# one 70/30 split. Column names are those of the synthetic claims cohort.
name: Claims study
target: medication
codes: {dataset: codes.parquet, key: patient_id, code: code}
always_include: [sex, age_group, region, admission_type, refill_count]
selectors:
  - apriori
  - information_gain
  - correlation  # what the study ran under the name CFS; `cfs` is Hall's method
  - lasso
  - ridge
  - pca
classifiers: [naive_bayes, tree, logistic, svm_linear, svm_rbf]
k: [9]
validation: {holdout: 0.3}
