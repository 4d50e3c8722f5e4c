"""The statistics behind the HTML report. None grows with the corpus."""
