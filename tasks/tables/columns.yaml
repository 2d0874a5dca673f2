# The columns of `report --table paper`, as papers order and head them. See docs/analysis/tables.md.

benchmarks:
  scanrefer:
    title: ScanRefer
    columns: [all_0.25, all_0.5]
    preset: [unique_0.25, unique_0.5, multiple_0.25, multiple_0.5, all_0.25, all_0.5]
    headings:
      all_0.25: Acc@0.25
      all_0.5: Acc@0.5
      unique_0.25: Unique@0.25
      unique_0.5: Unique@0.5
      multiple_0.25: Multiple@0.25
      multiple_0.5: Multiple@0.5
    published_protocols: false
  multi3drefer:
    title: Multi3DRefer
    columns: [all_0.25, all_0.5]
    headings: &f1 {all_0.25: F1@0.25, all_0.5: F1@0.5}
    published_protocols: false
  scan2cap:
    title: Scan2Cap
    columns: [cider_0.5, bleu4_0.5]
    instead: [[cider_0.25, bleu4_0.25], [cider, bleu4]]
    preset: [cider_0.5, bleu4_0.5, meteor_0.5, rouge_l_0.5]
    headings:
      cider_0.5: C@0.5
      bleu1_0.5: B-1@0.5
      bleu2_0.5: B-2@0.5
      bleu3_0.5: B-3@0.5
      bleu4_0.5: B-4@0.5
      meteor_0.5: M@0.5
      rouge_l_0.5: R@0.5
      cider_0.25: C@0.25
      bleu1_0.25: B-1@0.25
      bleu2_0.25: B-2@0.25
      bleu3_0.25: B-3@0.25
      bleu4_0.25: B-4@0.25
      meteor_0.25: M@0.25
      rouge_l_0.25: R@0.25
  scanqa:
    title: ScanQA
    columns: [cider, em]
    preset: [cider, bleu4, meteor, rouge_l, em]
  sqa3d:
    title: SQA3D
    columns: [em]
    preset: ["em:type=what", "em:type=is", "em:type=how", "em:type=can", "em:type=which", "em:type=others", em]
    headings:
      "em:type=what": What
      "em:type=is": Is
      "em:type=how": How
      "em:type=can": Can
      "em:type=which": Which
      "em:type=others": Others
  real3dqa:
    title: Real-3DQA
    columns: [em, em_refined]
  real3dqa_rotation:
    title: Real-3DQA rotation
    columns: [vrs_guarded, vrs]
    preset: [p1, p2, p3, p4, vrs, vrs_guarded]
    unranked: [p1, p2, p3, p4, vrs]
  scanreqa_rel:
    title: ScanReQA rel.
    columns: [accuracy_guarded, accuracy, recall]
    unranked: [accuracy, recall, rate_given_base_wrong, forward, backward, base_accuracy]
  scanreqa_abs:
    title: ScanReQA abs.
    columns: [accuracy]
  ideal_bench:
    title: IDEAL-Bench
    official: {test: {ids: '\w+_s\d+', signature: {scenes: 1000}}}
    columns: [overall, geo]
    preset: [overall, geo, psr, rta, nor, ibr, pa, ra, ba, rr, nhr, gcr, gsr]
    headings:
      {overall: Overall, overall_guarded: Guarded, geo: Geo., psr: PSR, rta: RTA, nor: NOR, ibr: IBR, pa: PA, ra: RA,
       ba: BA, rr: RR, nhr: NHR, gcr: GCR, gsr: GSR, d1: D1, d2: D2, d3: D3, d4: D4, d5: D5}
  nr3d:
    title: Nr3D
    columns: [all]
    preset: &referit [all, easy, hard, view_dep, view_indep]
    headings: &referit_headings {all: Acc, easy: Easy, hard: Hard, view_dep: View-dep., view_indep: View-indep.}
  sr3d: {title: Sr3D, columns: [all], preset: *referit, headings: *referit_headings}
  vigil3d: {title: ViGiL3D, columns: [all_0.25, all_0.5], headings: *f1}
  vsibench: {title: VSI-Bench, headings: {overall_acc: Avg., box_types_acc: Box types}}
  revsi: {title: ReVSI, headings: {overall_acc: Avg.}}
  mmvet3d: {title: 3D MM-Vet}
  objaverse_caption: {title: Objaverse captions}
  rooms: {title: Rooms}
  probes: {title: Probes}
  twins: {title: Twins, headings: {lift: Lift, both: Both}}

headings:
  {em: EM, em_refined: EM-R, em_guarded: EM-G, cider: C, bleu1: B-1, bleu2: B-2, bleu3: B-3, bleu4: B-4, meteor: M,
   rouge_l: R, accuracy: Acc, recall: Recall, judge: Judge, vrs: VRS, p1: P1, p2: P2, p3: P3, p4: P4,
   vrs_guarded: VRS-G, accuracy_guarded: Acc-G}

presets:
  standard:
    ["scanrefer:all_0.25", "scanrefer:all_0.5", "multi3drefer:all_0.25", "multi3drefer:all_0.5", "scan2cap:cider_0.5",
     "scan2cap:bleu4_0.5", "scanqa:cider", "scanqa:em", "sqa3d:em"]

task_fields:
  candidates:
    ground-truth: "Privileged input: the true objects were given, so none had to be detected."
    all-hit: "No object was missed, as when the true objects are given."
    predicted: ""
  choices:
    generated: The choices were generated, so this is not the published task.

noted_fields:
  extract:
    none: "Replies were scored as they stand, with no answer extracted."
  hits:
    decided: "The predictions' own tool decided which objects were located, and did not record its threshold."
  captions:
    pycocoevalcap: Computed by pycocoevalcap.
