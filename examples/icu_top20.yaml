# The ICU study's main comparison (Epifano et al.): all features, and each selector's top 20
# against the clinicians' 20. Column names are those of the synthetic ICU cohort.
name: ICU study, top 20
target: died
reference_sets:
  # A stand-in for the study's clinician-chosen variables.
  clinicians: [lab_000, lab_001, lab_002, lab_003, lab_004, lab_005, lab_006, lab_007, lab_008, lab_009,
    lab_010, lab_011, lab_012, lab_013, lab_014, lab_015, lab_016, lab_017, flag_00, flag_01]
preprocessing: {max_missing: 0.7, max_correlation: 0.9, clip: null, impute: iterative, balance: smote}
selectors:
  - variance
  - anova
  - mutual_information
  - {name: rfe, penalty: 1}
  - {name: rfecv, penalty: 1}
  - {name: elastic_net, rank_by: coefficient}
  - pca
classifiers: [mlp]
# The study's own network, which is far slower:
# classifiers:
#   - {name: mlp, hidden: [198, 112], optimizer: sgd, learning_rate: 0.03104, momentum: 0.4204,
#      epochs: 127, batch_size: null, clip: null, nested: false}
k: [10, 20]
