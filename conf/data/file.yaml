# Your own file; see docs/own-data.md
_target_: simbench.data.read_dataset
path: ???
label: null # the column or row that holds the classes
label_file: null # a sample sheet or CLS file, if the labels are not in the file itself
group: null # the column that holds the patient, if a patient has several rows
scale: raw

# Needed only where a file is ambiguous; the message then says which.
orientation: null # rows or columns: where the samples are
sheet: null
decimal: null # point or comma
ignore: null # columns or samples to leave out
