"""From the outputs of all steps to the results document."""
