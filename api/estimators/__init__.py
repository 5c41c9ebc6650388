"""scikit-learn estimators over arrays and data frames."""
