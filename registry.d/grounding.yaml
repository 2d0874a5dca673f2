benchmarks:
  scanrefer:
    version: 1
    title: Find the one object that a description refers to
    citation: Chen, Chang and Nießner, ECCV 2020
    url: https://github.com/daveredrum/ScanRefer
    licence: ScanRefer's terms of use, on request; boxes derive from ScanNet
    loader: spatial_evals.tasks.scanrefer:ScanRefer
    splits:
      val:
        items: 9508
        files: [scanrefer/ScanRefer_filtered_val.json, scanrefer/metadata_validation.jsonl, boxes/scannetv2/obj_aabbs_validation.npz]
      train:
        files: [scanrefer/ScanRefer_filtered_train.json, scanrefer/metadata_train.jsonl, boxes/scannetv2/obj_aabbs_train.npz]
    contexts: [graph, blind, swapped, bev, multiview]
    protocols: [scanrefer]
    extractor: boxes
    headline: all_0.5
    scene_sources: [scannet, table]
    settings: {marks: true}

  nr3d:
    version: 1
    title: Pick the described object among others of its class
    citation: Achlioptas, Abdelreheem, Xia, Elhoseiny and Guibas, ECCV 2020
    url: https://referit3d.github.io
    licence: none stated for the data
    loader: spatial_evals.tasks.nr3d:Nr3D
    splits:
      test: {files: [nr3d/nr3d_test.csv]}
      train: {files: [nr3d/nr3d_train.csv]}
    contexts: [graph, blind, swapped, bev, multiview]
    protocols: [nr3d]
    extractor: boxes
    headline: all
    scene_sources: [scannet, table]
    settings: {marks: true}

  multi3drefer:
    version: 1
    title: Find all the objects that fit a description, if any
    citation: Zhang, Gong and Chang, ICCV 2023
    url: https://huggingface.co/datasets/3dlg-hcvc/Multi3DRefer
    licence: see the data set's card; boxes derive from ScanNet
    loader: spatial_evals.tasks.multi3drefer:Multi3DRefer
    splits:
      val: {items: 11120, files: [multi3drefer/validation.jsonl, boxes/scannetv2/obj_aabbs_validation.npz]}
      train: {files: [multi3drefer/train.jsonl, boxes/scannetv2/obj_aabbs_train.npz]}
    contexts: [graph, blind, swapped, bev, multiview]
    protocols: [multi3drefer]
    extractor: boxes
    headline: all_0.5
    scene_sources: [scannet, table]
    settings: {marks: true}

  vigil3d:
    version: 1
    title: Grounding with linguistically varied descriptions
    citation: Wang, Gong and Chang, ACL 2025
    url: https://github.com/3dlg-hcvc/vigil3d
    licence: see the data set's card; boxes derive from ScanNet and ScanNet++
    loader: spatial_evals.tasks.vigil3d:ViGiL3D
    splits:
      val:
        files:
          - vigil3d/validation.jsonl
          - boxes/scannetv2/obj_aabbs_train.npz
          - boxes/scannetpp/obj_aabbs_train.npz
          - boxes/scannetv2/obj_aabbs_validation.npz
          - boxes/scannetpp/obj_aabbs_validation.npz
    contexts: [graph, blind, swapped, bev, multiview]
    protocols: [torchmetrics_ext] # the authors' own metrics are others, with an unconfirmed matching rule
    extractor: boxes
    headline: all_0.5
    scene_sources: [scannet, table]
    settings: {marks: true}

  vsibench:
    version: 1
    title: Spatial questions about videos of rooms
    citation: Yang, Yang, Gupta, Han, Fei-Fei and Xie, CVPR 2025
    url: https://huggingface.co/datasets/nyu-visionx/VSI-Bench
    licence: see the data set's card
    loader: spatial_evals.tasks.vsibench:VSIBench
    splits:
      test: {files: [vsibench/test.jsonl]}
      debiased: {files: [vsibench/test_debiased.jsonl]}
    contexts: [frames, blind]
    protocols: [vsibench, torchmetrics_ext, lmms_eval]
    extractor: text
    headline: overall_acc
    settings: {videos: nyu-visionx/VSI-Bench}

  revsi:
    version: 1
    title: VSI-Bench's kinds of question, revised, with a set for each frame budget
    citation: The ReVSI authors (3dlg-hcvc); see the data set's card
    url: https://huggingface.co/datasets/3dlg-hcvc/ReVSI
    licence: see the data set's card
    loader: spatial_evals.tasks.vsibench:ReVSI
    splits:
      test: {files: [revsi/test.jsonl]}
      64_frame: {files: [revsi/test_64_frame.jsonl]}
      32_frame: {files: [revsi/test_32_frame.jsonl]}
      16_frame: {files: [revsi/test_16_frame.jsonl]}
    contexts: [frames, blind]
    protocols: [revsi, torchmetrics_ext, lmms_eval]
    extractor: text
    headline: overall_acc
    settings: {videos: 3dlg-hcvc/ReVSI}

  scannet_detection:
    version: 1
    title: 3D object detection, scored offline
    citation: Dai, Chang, Savva, Halber, Funkhouser and Nießner, CVPR 2017
    url: https://github.com/ScanNet/ScanNet
    licence: ScanNet Terms of Use
    loader: spatial_evals.tasks.detection:ScanNetDetection
    splits:
      val: {} # a file of targets, or the user's scans
    contexts: []
    protocols: [scannet]
    extractor: boxes
    headline: mean_ap_macro_avg_0.25
    scene_sources: [scannet]

files:
  scanrefer/ScanRefer_filtered_val.json:
    instructions: &scanrefer ScanRefer is licensed to each user. Request it with the form linked from https://github.com/daveredrum/ScanRefer, and put the file there.
  scanrefer/ScanRefer_filtered_train.json:
    instructions: *scanrefer
  scanrefer/metadata_validation.jsonl:
    origins: [{hub: torchmetrics-ext/metadata, config: ScanRefer, split: validation}]
  scanrefer/metadata_train.jsonl:
    origins: [{hub: torchmetrics-ext/metadata, config: ScanRefer, split: train}]

  nr3d/nr3d_test.csv:
    origins: [{url: "https://drive.google.com/uc?id=1ighHYVX6CzmMYS-FAbRg8liGkaHlM14s"}]
    instructions: Open https://drive.google.com/uc?id=1ighHYVX6CzmMYS-FAbRg8liGkaHlM14s in a browser.
  nr3d/nr3d_train.csv:
    origins: [{url: "https://drive.google.com/uc?id=1ZHWSUOU1VeTmv3fRw6sW1geNKCyHs2El"}]
    instructions: Open https://drive.google.com/uc?id=1ZHWSUOU1VeTmv3fRw6sW1geNKCyHs2El in a browser.

  multi3drefer/validation.jsonl:
    origins: [{hub: 3dlg-hcvc/Multi3DRefer, split: validation}]
  multi3drefer/train.jsonl:
    origins: [{hub: 3dlg-hcvc/Multi3DRefer, split: train}]
  vigil3d/validation.jsonl:
    origins: [{hub: 3dlg-hcvc/vigil3d, split: validation}]

  boxes/scannetv2/obj_aabbs_train.npz:
    origins: [{hub: torchmetrics-ext/metadata, path: scannetv2/obj_aabbs_train.npz}]
  boxes/scannetv2/obj_aabbs_validation.npz:
    origins: [{hub: torchmetrics-ext/metadata, path: scannetv2/obj_aabbs_validation.npz}]
  boxes/scannetpp/obj_aabbs_train.npz:
    origins: [{hub: torchmetrics-ext/metadata, path: scannetpp/obj_aabbs_train.npz}]
  boxes/scannetpp/obj_aabbs_validation.npz:
    origins: [{hub: torchmetrics-ext/metadata, path: scannetpp/obj_aabbs_validation.npz}]

  vsibench/test.jsonl:
    origins: [{hub: nyu-visionx/VSI-Bench, config: full, split: test}]
  vsibench/test_debiased.jsonl:
    origins: [{hub: nyu-visionx/VSI-Bench, config: debiased, split: test}]
  revsi/test.jsonl:
    origins: [{hub: 3dlg-hcvc/ReVSI, config: all_frame, split: test}]
  revsi/test_64_frame.jsonl:
    origins: [{hub: 3dlg-hcvc/ReVSI, config: 64_frame, split: test}]
  revsi/test_32_frame.jsonl:
    origins: [{hub: 3dlg-hcvc/ReVSI, config: 32_frame, split: test}]
  revsi/test_16_frame.jsonl:
    origins: [{hub: 3dlg-hcvc/ReVSI, config: 16_frame, split: test}]
