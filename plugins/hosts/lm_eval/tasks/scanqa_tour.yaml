task: scanqa_tour
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: scanqa
dataset_name: tour
