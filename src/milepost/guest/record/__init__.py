"""The record that is kept while code runs. Its typed form is `milepost.record`."""
