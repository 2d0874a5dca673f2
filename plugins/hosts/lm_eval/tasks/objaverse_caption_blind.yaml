task: objaverse_caption_blind
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: objaverse_caption
dataset_name: blind
