"""The soft arm as a Cosserat rod of piecewise constant strain (Thuruthel et al., section 2)."""
