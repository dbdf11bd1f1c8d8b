# @package _global_
# How far each way of resampling is from the stability over fresh samples
defaults:
  - override /data: blobs_fading
  - override /selectors: [anova, mutual_info, tree, random]
  - override /resampling: all

title: The bias of resampled stability
question: Which way of resampling comes closest to the stability that new samples would show?
replicates: 10
stability: [nogueira]
x_axis: [scheme, sigma]
