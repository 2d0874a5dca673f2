task: ideal_bench_image
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: ideal_bench
dataset_name: image
