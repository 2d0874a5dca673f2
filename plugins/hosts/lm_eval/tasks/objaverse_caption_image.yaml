task: objaverse_caption_image
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: objaverse_caption
dataset_name: image
