"""Statistical analyses of a result: model selection, resampling and goodness of fit."""
