"""The default method: a calibrated linear model, and a neighbor model where that helps."""
