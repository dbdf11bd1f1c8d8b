# Your own file; see docs/own-data.md
_target_: simbench.data.read_dataset
path: ???
label: null # the column or row that holds the classes, or a continuous outcome
outcome: null # classes, continuous or survival
time: null # for survival: the column of times
event: null # ... and that of events; as NAME=VALUE unless 1, true or dead marks them
label_file: null # a sample sheet or CLS file, if the labels are not in the file itself
group: null # the column that holds the patient, if a patient has several rows
batch: null # the column that holds the run, plate or site
covariates: null # columns to allow for, such as [age, sex]
categorical: null # text columns to use as features
test_path: null # an independent cohort, which no fit sees
test_label_file: null
scale: raw

# Needed only where a file is ambiguous; the message then says which.
orientation: null # rows or columns: where the samples are
sheet: null
decimal: null # point or comma
ignore: null # columns or samples to leave out
id_column: null # the column that names the rows
features: null # a pattern that the features' names match, such as rs*
classes: null # the classes to keep
missing: null # more words or numbers for a missing value or label
layer: null # of an .h5ad file
long: null # [SAMPLE, FEATURE, VALUE]: the columns of a table with a row for each value
encoding: null # of text files, if not UTF-8
