# PhysioNet 2012, first day: which few measurements predict death in hospital, and do they beat a
# bedside list? The severity scores are left out because they are built from the same measurements.
name: ICU first-day mortality
target: In-hospital_death
exclude: [set, SAPS-I, SOFA]
categorical: [ICUType]
reference_sets:
  bedside: [Age, GCS_last, HR_max, SysABP_min, Temp_max]
subgroups: [Gender, ICUType]
recommend: {max_features: 15}
panels:
  coma_scale: {features: [GCS_first, GCS_last, GCS_min, GCS_max, GCS_mean], cost: 1}
  blood_gas:
    features: [pH_first, pH_last, pH_min, pH_max, PaO2_first, PaO2_last, PaO2_min, PaO2_max,
      PaCO2_first, PaCO2_last, PaCO2_min, PaCO2_max]
    cost: 5
