"""From predictions to numbers: metrics, curves and their intervals."""
