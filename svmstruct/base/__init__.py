"""What every other package needs: errors, options, scores, the clock and array types."""
