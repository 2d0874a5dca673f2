# Figures from papers, for orientation. They come from READMEs, project pages and secondary copies of tables, and are
# unconfirmed against the papers. A source is an arXiv number, or a GitHub repository and its commit. A protocol is
# inferred from the model's code; a row without one has no known protocol. Splits are each benchmark's default.

# The recent leaders, and then the models that most papers compare with.
leading: [VEGA-3D, 3DRS, Ross3D, Video-3D LLM, GPT4Scene, 3DGraphLLM, LEO-VL, LLaVA-3D, Inst3D-LMM, Chat-Scene, LEO,
          3D-VisTA, PQ3D, 3D-LLaVA, LL3DA, 3D-LLM, GPT-4o]

published:
  - source: ZzZZCHS/Chat-Scene 475e106
    place: README.md
    rows:
      - model: Chat-Scene
        protocol: chatscene
        by: authors
        scores:
          scanqa: {cider: 87.7, bleu4: 14.3}
          sqa3d: {em: 54.6}
          scanrefer: {all_0.25: 55.5, all_0.5: 50.2}
          multi3drefer: {all_0.25: 57.1, all_0.5: 52.4}
          scan2cap: {cider_0.5: 77.1, bleu4_0.5: 36.3}
      - model: Chat-3D v2.1
        variant_of: Chat-3D v2
        protocol: chatscene
        by: authors
        scores:
          scanqa: {cider: 87.6, bleu4: 14.0}
          sqa3d: {em: 54.7}
          scanrefer: {all_0.25: 42.5, all_0.5: 38.4}
          multi3drefer: {all_0.25: 45.1, all_0.5: 41.6}
          scan2cap: {cider_0.5: 63.9, bleu4_0.5: 31.8}
  - source: CognitiveAISystems/3DGraphLLM e993f74
    place: README.md
    rows:
      - model: 3DGraphLLM (Vicuna-1.5)
        protocol: chatscene
        by: authors
        scores:
          scanqa: {cider: 91.2, bleu4: 13.7}
          sqa3d: {em: 55.1}
          scanrefer: {all_0.25: 58.6, all_0.5: 53.0}
          multi3drefer: {all_0.25: 61.9, all_0.5: 57.3}
          scan2cap: {cider_0.5: 79.2, bleu4_0.5: 34.7}
      - model: 3DGraphLLM (Llama3-8B)
        protocol: chatscene
        by: authors
        scores:
          scanqa: {cider: 88.8, bleu4: 15.9}
          sqa3d: {em: 55.9}
          scanrefer: {all_0.25: 62.4, all_0.5: 56.6}
          multi3drefer: {all_0.25: 64.7, all_0.5: 59.9}
          scan2cap: {cider_0.5: 81.0, bleu4_0.5: 36.5}
  - source: Visual-AI/3DRS 0401f54
    place: assets/SOTA.png
    rows:
      - model: 3DRS
        protocol: video3d
        by: authors
        scores:
          scanqa: {cider: 104.8, em: 30.3}
          sqa3d: {em: 60.6}
          scanrefer: {all_0.25: 62.9, all_0.5: 56.1}
          multi3drefer: {all_0.25: 60.4, all_0.5: 54.9}
          scan2cap: {cider_0.5: 86.1, bleu4_0.5: 41.6}
      - model: Video-3D LLM (uniform 32 frames)
        protocol: video3d
        scores:
          scanqa: {cider: 102.1, em: 30.1}
          sqa3d: {em: 58.6}
          scanrefer: {all_0.25: 58.1, all_0.5: 51.7}
          multi3drefer: {all_0.25: 58.0, all_0.5: 52.7}
          scan2cap: {cider_0.5: 83.8, bleu4_0.5: 41.3}
      - model: Inst3D-LMM
        protocol: chatscene
        scores:
          scanqa: {cider: 88.6, em: 24.6}
          scanrefer: {all_0.25: 57.8, all_0.5: 51.6}
          multi3drefer: {all_0.25: 58.3, all_0.5: 53.5}
          scan2cap: {cider_0.5: 79.7, bleu4_0.5: 38.3}
        caveats: {scanqa: Its code also normalises ScanQA's references.}
      - model: 3D-LLaVA
        scores:
          scanqa: {cider: 92.6}
          sqa3d: {em: 54.5}
          scanrefer: {all_0.25: 51.2, all_0.5: 40.6}
          scan2cap: {cider_0.5: 78.8, bleu4_0.5: 36.9}
        caveats: {scan2cap: 'Protocol chatscene, inferred.'}
      - model: LLaVA-3D (earlier figures)
        scores:
          scanqa: {cider: 91.7, em: 27.0}
          sqa3d: {em: 55.6}
          scanrefer: {all_0.25: 54.1, all_0.5: 42.4}
          scan2cap: {cider_0.5: 79.2, bleu4_0.5: 41.1}
      - model: Grounded 3D-LLM
        scores:
          scanqa: {cider: 72.7}
          scanrefer: {all_0.25: 47.9, all_0.5: 44.1}
          multi3drefer: {all_0.25: 45.2, all_0.5: 40.6}
          scan2cap: {cider_0.5: 70.6, bleu4_0.5: 35.5}
      - model: PQ3D
        scores:
          sqa3d: {em: 47.1}
          scanrefer: {all_0.25: 57.0, all_0.5: 51.2}
          multi3drefer: {all_0.5: 50.1}
          scan2cap: {cider_0.5: 80.3, bleu4_0.5: 36.0}
      - model: 3D-VisTA
        scores:
          scanqa: {cider: 69.6, em: 22.4}
          sqa3d: {em: 48.5}
          scanrefer: {all_0.25: 50.6, all_0.5: 45.8}
          scan2cap: {cider_0.5: 66.9, bleu4_0.5: 34.0}
  - source: H-EmbodVis/VEGA-3D 9c96924
    place: assets/performance.png
    rows:
      - model: VEGA-3D
        protocol: video3d
        by: authors
        scores:
          scanqa: {cider: 106.3, em: 30.4}
          sqa3d: {em: 61.3}
          scanrefer: {all_0.25: 63.2, all_0.5: 56.2}
          multi3drefer: {all_0.25: 60.8, all_0.5: 55.1}
          scan2cap: {cider_0.5: 83.2, bleu4_0.5: 42.2}
      - model: LLaVA-3D (later figures)
        scores:
          scanqa: {em: 30.6}
          sqa3d: {em: 60.1}
          scanrefer: {all_0.25: 50.1, all_0.5: 42.7}
          multi3drefer: {all_0.25: 49.8, all_0.5: 43.6}
          scan2cap: {cider_0.5: 84.1, bleu4_0.5: 42.6}
      - model: LLaVA-4D
        scores:
          scanqa: {cider: 97.8}
          scanrefer: {all_0.5: 53.2}
          multi3drefer: {all_0.5: 54.3}
          scan2cap: {cider_0.5: 85.3, bleu4_0.5: 45.7}
        caveats:
          scanqa: Trained on extra data.
          scanrefer: Trained on extra data.
          multi3drefer: Trained on extra data.
          scan2cap: Trained on extra data.
      - {model: Fase3D, scores: {scanqa: {cider: 91.7}, sqa3d: {em: 54.3}, scan2cap: {cider_0.5: 78.1, bleu4_0.5: 41.3}}}
  - source: Haochen-Wang409/ross3d 28ad0ac
    place: static/images/{scanqa.jpg,sqa3d.png,scanrefer.jpg,multi3drefer.jpg} (branch gh-pages)
    rows:
      - model: Ross3D
        protocol: video3d
        by: authors
        scores:
          scanqa: {cider: 107.0, bleu4: 17.9, meteor: 20.9, rouge_l: 50.7, em: 30.8}
          sqa3d: {em: 63.0, em_refined: 65.7}
          scanrefer: {all_0.25: 61.1, all_0.5: 54.4}
          multi3drefer: {all_0.25: 59.6, all_0.5: 54.3}
      - model: Video-3D LLM (uniform 32 frames)
        protocol: video3d
        scores:
          scanqa: {cider: 102.1, bleu4: 16.2, meteor: 19.8, rouge_l: 49.0, em: 30.1}
          sqa3d: {em: 58.6}
          scanrefer: {all_0.25: 58.1, all_0.5: 51.7}
          multi3drefer: {all_0.25: 58.0, all_0.5: 52.7}
      - model: GPT4Scene-HDM (Qwen2-VL-7B)
        variant_of: GPT4Scene
        protocol: chatscene
        scores:
          scanqa: {cider: 96.3, bleu4: 15.5, meteor: 18.9, rouge_l: 46.5, em: 28.2}
          sqa3d: {em: 59.4, em_refined: 62.4}
          scanrefer: {all_0.25: 62.6, all_0.5: 57.0}
          multi3drefer: {all_0.25: 64.5, all_0.5: 59.8}
      - model: Chat-Scene
        protocol: chatscene
        scores:
          scanqa: {cider: 87.7, bleu4: 14.3, meteor: 18.0, rouge_l: 41.6, em: 21.6}
          sqa3d: {em: 54.6, em_refined: 57.5}
          scanrefer: {all_0.25: 55.5, all_0.5: 50.2}
          multi3drefer: {all_0.25: 57.1, all_0.5: 52.4}
      - model: LLaVA-3D (earlier figures)
        scores:
          scanqa: {cider: 91.7, bleu4: 14.5, meteor: 20.7, rouge_l: 50.1, em: 27.0}
          sqa3d: {em: 55.6}
          scanrefer: {all_0.25: 54.1, all_0.5: 42.2}
      - model: LEO (other figures)
        scores: {scanqa: {cider: 80.0, bleu4: 11.5, meteor: 16.2, rouge_l: 39.3, em: 24.5}, sqa3d: {em: 50.0, em_refined: 52.4}}
        caveats: {scanqa: LEO's authors give a CIDEr of 101.4; these may be from an earlier version.}
      - model: Scene-LLM
        scores: {scanqa: {cider: 80.0, bleu4: 12.0, meteor: 16.6, rouge_l: 40.0, em: 27.2}, sqa3d: {em: 54.2}}
        caveats: {sqa3d: Elsewhere given as 53.6.}
      - {model: LL3DA, scores: {scanqa: {cider: 76.8, bleu4: 13.5, meteor: 15.9, rouge_l: 37.3}}}
      - model: 3D-LLM (BLIP-2)
        scores: {scanqa: {cider: 69.4, bleu4: 12.0, meteor: 14.5, rouge_l: 35.7, em: 20.5}, scanrefer: {all_0.25: 30.3}}
      - model: LLaVA-Video-7B (zero-shot)
        scores: {scanqa: {cider: 88.7, bleu4: 3.1, meteor: 17.7, rouge_l: 44.6}, sqa3d: {em: 48.5}}
      - {model: ScanQA baseline, protocol: scanqa, scores: {scanqa: {cider: 64.9, bleu4: 10.1, meteor: 13.1, rouge_l: 33.3, em: 21.1}}}
      - {model: M3DRef-CLIP, scores: {scanrefer: {all_0.25: 51.9, all_0.5: 44.7}, multi3drefer: {all_0.25: 42.8, all_0.5: 38.4}}}
  - source: leo-vl/leo-vl.github.io 4a2b24a
    place: assets/{scanqa_sqa,scan2cap,msqa,beacon3d}.jpg
    rows:
      - model: LEO-VL
        by: authors
        scores:
          scanqa: {cider: 100.4, bleu4: 15.5}
          sqa3d: {em: 60.8, em_refined: 63.7}
          scan2cap: {cider_0.5: 77.3, bleu4_0.5: 43.8, meteor_0.5: 30.3, rouge_l_0.5: 64.9}
        caveats: {scan2cap: The source names no threshold; its other rows match figures known at 0.5.}
      - model: LEO
        protocol: leo
        by: authors
        scores:
          scanqa: {cider: 101.4, bleu4: 13.2}
          sqa3d: {em: 50.0, em_refined: 52.4}
          scan2cap: {cider_0.5: 72.4, bleu4_0.5: 38.2, meteor_0.5: 27.9, rouge_l_0.5: 58.1}
      - model: Chat-Scene
        protocol: chatscene
        scores:
          scanqa: {cider: 87.7, bleu4: 14.3}
          sqa3d: {em: 54.6, em_refined: 57.5}
          scan2cap: {cider_0.5: 77.2, bleu4_0.5: 36.3, meteor_0.5: 28.0, rouge_l_0.5: 58.1}
      - model: GPT4Scene-HDM (Qwen2-VL-7B)
        variant_of: GPT4Scene
        protocol: chatscene
        scores:
          scanqa: {cider: 96.3, bleu4: 15.5}
          sqa3d: {em: 59.4, em_refined: 62.4}
          scan2cap: {cider_0.5: 86.3, bleu4_0.5: 40.6, meteor_0.5: 28.2, rouge_l_0.5: 59.3}
      - model: Video-3D LLM (adaptive frames)
        protocol: video3d
        scores:
          scanqa: {cider: 100.5, bleu4: 16.3}
          sqa3d: {em: 57.7}
          scan2cap: {cider_0.5: 80.0, bleu4_0.5: 40.2, meteor_0.5: 28.5, rouge_l_0.5: 61.7}
      - model: LLaVA-3D (earlier figures)
        scores:
          scanqa: {cider: 91.7, bleu4: 14.5}
          sqa3d: {em: 55.6, em_refined: 57.6}
          scan2cap: {cider_0.5: 79.2, bleu4_0.5: 41.1, meteor_0.5: 30.2, rouge_l_0.5: 63.4}
      - model: 3D-LLaVA
        scores:
          scanqa: {cider: 92.6, bleu4: 17.1}
          sqa3d: {em: 54.5, em_refined: 56.6}
          scan2cap: {cider_0.5: 78.8, bleu4_0.5: 36.9, meteor_0.5: 27.1, rouge_l_0.5: 57.7}
        caveats: {scan2cap: 'Protocol chatscene, inferred.'}
      - model: Inst3D-LMM
        protocol: chatscene
        scores: {scanqa: {cider: 88.6, bleu4: 14.9}}
        caveats: {scanqa: Its code also normalises ScanQA's references.}
      - model: LL3DA
        scores: {scan2cap: {cider_0.5: 65.2, bleu4_0.5: 36.8, meteor_0.5: 26.0, rouge_l_0.5: 55.1}}
        caveats: {scan2cap: Elsewhere given as CIDEr 62.9 and BLEU-4 36.0.}
      - model: Vote2Cap-DETR++
        protocol: scan2cap
        scores: {scan2cap: {cider_0.5: 74.4, bleu4_0.5: 37.2, meteor_0.5: 26.2, rouge_l_0.5: 53.3}}
      - model: Scan2Cap baseline
        protocol: scan2cap
        scores: {scan2cap: {cider_0.5: 35.2, bleu4_0.5: 22.4, meteor_0.5: 21.4, rouge_l_0.5: 43.5}}
        caveats: {scan2cap: Elsewhere given as CIDEr 39.1 and BLEU-4 23.3.}
  - source: gpt4scene/gpt4scene.github.io b3693e6
    place: assets/{3dqa,3d_dense_caption}.jpg
    rows:
      - model: GPT4Scene-HDM (Qwen2-VL-7B)
        variant_of: GPT4Scene
        protocol: chatscene
        by: authors
        scores:
          scanqa: {cider: 96.3, bleu4: 15.5, meteor: 18.9, rouge_l: 46.5}
          sqa3d: {em: 59.4, em_refined: 62.4}
          scan2cap: {bleu4_0.5: 40.6, rouge_l_0.5: 59.3}
        caveats: {sqa3d: 'The source heads SQA3D as validation but lists other models'' test figures, so the split is in doubt.'}
      - model: GPT-4o (zero-shot)
        protocol: chatscene
        scores: {scanqa: {cider: 66.0, bleu4: 10.6, meteor: 15.2, rouge_l: 32.6}, sqa3d: {em: 40.3, em_refined: 46.1}}
        caveats: {sqa3d: 'The source heads SQA3D as validation but lists other models'' test figures, so the split is in doubt.'}
      - model: GPT-4o with GPT4Scene prompting
        variant_of: GPT-4o
        protocol: chatscene
        by: authors
        scores: {scanqa: {cider: 73.5, bleu4: 12.5, meteor: 15.6, rouge_l: 37.7}, sqa3d: {em: 42.8, em_refined: 49.4}}
        caveats: {sqa3d: 'The source heads SQA3D as validation but lists other models'' test figures, so the split is in doubt.'}
      - model: Qwen2-VL-7B (zero-shot)
        protocol: chatscene
        scores:
          scanqa: {cider: 53.9, bleu4: 3.0, meteor: 11.4, rouge_l: 29.3}
          sqa3d: {em: 40.7, em_refined: 46.7}
          scan2cap: {bleu4_0.5: 3.8, rouge_l_0.5: 24.6}
        caveats: {sqa3d: 'The source heads SQA3D as validation but lists other models'' test figures, so the split is in doubt.'}
  - source: deep-diver/ai-paper-reviewer 136f6d2
    place: content/paper-reviews/2412.00493/index.md
    rows:
      - model: Video-3D LLM (uniform 32 frames)
        protocol: video3d
        scores:
          scanqa: {cider: 102.06, bleu4: 16.17, meteor: 19.84, rouge_l: 49.02, em: 30.1}
          sqa3d: {em: 58.6}
          scanrefer: {all_0.25: 58.12, all_0.5: 51.72}
          multi3drefer: {all_0.25: 58.0, all_0.5: 52.7}
          scan2cap: {cider_0.5: 83.77, bleu4_0.5: 42.43, meteor_0.5: 28.87, rouge_l_0.5: 62.34}
  - source: LaVi-Lab/VG-LLM 6fbdae6
    place: README.md
    rows:
      - model: VG-LLM
        protocol: video3d
        by: authors
        scores: {scanrefer: {all_0.25: 34.1}, scan2cap: {cider_0.5: 74.1}}
        caveats: {scanrefer: 'Oriented boxes in a camera''s frame: another task, not comparable.'}
  - source: arXiv:2412.00493v1
    place: table 11
    rows:
      - model: ScanQA baseline
        protocol: scanqa
        scores: {scanqa: {em: 21.05, bleu4: 10.08, meteor: 13.14, rouge_l: 33.33, cider: 64.86}}
      - model: Chat-Scene
        protocol: chatscene
        scores: {scanqa: {em: 21.62, bleu4: 14.31, meteor: 18.0, rouge_l: 41.56, cider: 87.7}}
      - model: Video-3D LLM (uniform 32 frames)
        protocol: video3d
        by: authors
        scores: {scanqa: {em: 30.1, bleu4: 16.17, meteor: 19.84, rouge_l: 49.02, cider: 102.06}}
  - source: arXiv:2311.12871
    place: table 4
    rows:
      - model: LEO
        protocol: leo
        by: authors
        scores: {scanqa: {em: 24.5, em_refined: 47.6, bleu4: 13.2, meteor: 20.0, rouge_l: 49.2, cider: 101.4}}
  - source: arXiv:2502.08503
    rows:
      - {model: 'Qwen2-VL-72B, bird''s-eye', protocol: revisiting, scores: {scanqa: {meteor: 12.8, rouge_l: 27.9, cider: 51.2}}}
      - {model: 'Qwen2-VL-72B, multi-view', protocol: revisiting, scores: {scanqa: {meteor: 13.1, rouge_l: 29.1, cider: 54.0}}}
      - {model: 'GPT-4o, bird''s-eye', protocol: revisiting, scores: {scanqa: {meteor: 14.7, rouge_l: 25.8, cider: 47.2}}}
      - {model: ShapeLLM-13B, protocol: GPT-4o-mini as judge, scores: {mmvet3d: {judge: 43.2}}}
      - {model: 'GPT-4o, rendered', protocol: GPT-4o-mini as judge, scores: {mmvet3d: {judge: 58.1}}}
      - {model: GPT4Point, protocol: raw strings, scores: {objaverse_caption: {bleu1: 32.2, rouge_l: 35.5, cider: 78.0}}}
      - {model: 'GPT-4o, rendered', protocol: raw strings, scores: {objaverse_caption: {bleu1: 36.2, rouge_l: 36.8, cider: 79.3}}}
  - source: arXiv:2412.00493v1
    place: table 7
    rows:
      - model: SQA3D baseline
        protocol: sqa3d_strict
        scores:
          sqa3d: {em: 46.6, 'em:type=what': 31.6, 'em:type=is': 63.8, 'em:type=how': 46.0, 'em:type=can': 69.5, 'em:type=which': 43.9, 'em:type=others': 45.3}
      - model: Chat-Scene
        protocol: chatscene
        scores:
          sqa3d: {em: 54.6, 'em:type=what': 45.4, 'em:type=is': 67.0, 'em:type=how': 52.0, 'em:type=can': 69.5, 'em:type=which': 49.9, 'em:type=others': 55.0}
      - model: Video-3D LLM (uniform 32 frames)
        protocol: video3d
        by: authors
        scores:
          sqa3d: {em: 58.6, 'em:type=what': 51.1, 'em:type=is': 72.4, 'em:type=how': 55.5, 'em:type=can': 69.8, 'em:type=which': 51.3, 'em:type=others': 56.0}
  - source: arXiv:2603.23523
    place: table 2
    rows:
      - {model: LEO, protocol: real3dqa, scores: {sqa3d: {em: 49.4, em_refined: 52.2}}}
      - {model: GPT4Scene, protocol: real3dqa, scores: {sqa3d: {em: 60.6, em_refined: 63.3}}}
      - {model: 3D-LLM, protocol: real3dqa, scores: {real3dqa: {em: 7.5, em_refined: 10.4}}}
      - {model: Chat-3D v2, protocol: real3dqa, scores: {real3dqa: {em: 3.4, em_refined: 9.7}}}
      - {model: LEO, protocol: real3dqa, scores: {real3dqa: {em: 14.3, em_refined: 19.1}}}
      - {model: Chat-Scene, protocol: real3dqa, scores: {real3dqa: {em: 17.0, em_refined: 22.1}}}
      - {model: GPT4Scene, protocol: real3dqa, scores: {real3dqa: {em: 33.1, em_refined: 36.9}}}
      - {model: 3D-LLM, protocol: real3dqa, scores: {sqa3d: {em: 47.8, em_refined: 49.6}}}
      - {model: Chat-3D v2, protocol: real3dqa, scores: {sqa3d: {em: 45.0, em_refined: 48.1}}}
      - {model: Chat-Scene, protocol: real3dqa, scores: {sqa3d: {em: 54.4, em_refined: 57.2}}}
  - source: the SQA3D repository
    rows:
      - {model: People, protocol: sqa3d_strict, scores: {sqa3d: {em: 90.06}}}
      - {model: Blind baseline, protocol: sqa3d_strict, scores: {sqa3d: {em: 43.65}}}
  - source: arXiv:2603.23523
    place: table 3
    rows:
      - {model: 3D-LLM, protocol: real3dqa, scores: {real3dqa_rotation: {vrs: 9.6, p1: 33.2, p2: 4.1, p3: 1.1, p4: 0.1}}}
      - {model: Chat-3D v2, protocol: real3dqa, scores: {real3dqa_rotation: {vrs: 6.6, p1: 23.2, p2: 2.7, p3: 0.5, p4: 0.0}}}
      - {model: LEO, protocol: real3dqa, scores: {real3dqa_rotation: {vrs: 14.3, p1: 46.9, p2: 8.1, p3: 1.6, p4: 0.4}}}
      - {model: Chat-Scene, protocol: real3dqa, scores: {real3dqa_rotation: {vrs: 12.9, p1: 43.3, p2: 7.1, p3: 1.2, p4: 0.1}}}
      - {model: GPT4Scene, protocol: real3dqa, scores: {real3dqa_rotation: {vrs: 18.2, p1: 55.5, p2: 14.3, p3: 2.5, p4: 0.5}}}
  - source: the IDEAL-Bench project page (arXiv:2607.03614)
    rows:
      - {model: Gemini 2.5 Pro, protocol: ideal, scores: {ideal_bench: {overall: 62.1}}}
