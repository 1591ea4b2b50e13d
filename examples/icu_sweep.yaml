# The ICU study's sweep (Epifano et al.): every k with the filters off, the area under each curve,
# and the smallest k that beats the clinicians. Column names are those of the synthetic ICU cohort.
name: ICU study, every k
target: died
reference_sets:
  # A stand-in for the study's clinician-chosen variables.
  clinicians: [lab_000, lab_001, lab_002, lab_003, lab_004, lab_005, lab_006, lab_007, lab_008, lab_009,
    lab_010, lab_011, lab_012, lab_013, lab_014, lab_015, lab_016, lab_017, flag_00, flag_01]
preprocessing: {max_missing: null, min_count: null, clip: null, impute: mean, balance: weights}
selectors:
  - variance
  - anova
  - mutual_information
  - {name: rfe, penalty: 1}
  - {name: elastic_net, rank_by: coefficient}
  - pca
classifiers: [mlp]
k: all
