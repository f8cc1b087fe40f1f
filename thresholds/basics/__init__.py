"""What every layer needs: errors, exact numbers, results and progress."""
