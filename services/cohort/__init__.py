"""From a hospital's file to a screened cohort."""
