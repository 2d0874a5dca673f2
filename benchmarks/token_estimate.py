"""The token estimate beside SmolLM2's count, for every benchmark and context whose data is in a folder.

    python benchmarks/token_estimate.py DATA_FOLDER

Downloads the tokenizer. Each row is 40 items from across the split.
"""

import logging
import sys

from spatial_evals import Evaluation, SpatialEvalsError
from spatial_evals.data.offline import without_downloads
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.runs.cost import Meter, estimate_tokens, exact_counter

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
VARIANTS = [
    ("sqa3d", {"context": "graph", "format": "json"}),
    ("sqa3d", {"context": "blind", "shots": 5}),
    ("ideal_bench", {"context": "blind", "split": "rooms", "scenes_per_type": 1}),
    ("ideal_bench", {"context": "image", "split": "rooms", "scenes_per_type": 1}),
]
LANGUAGES = {
    "Chinese": "我站在桌子旁边，面对着窗户。我左边的椅子是什么颜色的？房间里一共有几盏灯？",
    "Japanese": "私は机の横に立って、窓の方を向いています。左側にある椅子は何色ですか？",
    "Korean": "나는 책상 옆에 서서 창문을 바라보고 있습니다. 왼쪽에 있는 의자는 무슨 색입니까?",
    "Russian": "Я стою рядом со столом лицом к окну. Какого цвета стул слева от меня?",
    "Greek": "Στέκομαι δίπλα στο τραπέζι και κοιτάζω το παράθυρο. Τι χρώμα έχει η καρέκλα;",
    "Arabic": "أنا أقف بجانب الطاولة وأواجه النافذة. ما لون الكرسي الموجود على يساري؟",
    "Hebrew": "אני עומד ליד השולחן ופונה אל החלון. מה צבע הכיסא שמשמאלי?",
    "Hindi": "मैं मेज़ के पास खड़ा हूँ और खिड़की की ओर देख रहा हूँ। मेरी बाईं ओर की कुर्सी किस रंग की है?",
    "Thai": "ฉันยืนอยู่ข้างโต๊ะและหันหน้าไปทางหน้าต่าง เก้าอี้ทางซ้ายของฉันสีอะไร",
    "Tamil": "நான் மேசையின் அருகில் நிற்கிறேன். என் இடதுபுறம் உள்ள நாற்காலி என்ன நிறம்?",
    "Vietnamese": "Tôi đang đứng cạnh cái bàn và nhìn ra cửa sổ. Chiếc ghế bên trái tôi có màu gì?",
    "German": "Ich stehe neben dem Schreibtisch und schaue zum Fenster. Welche Farbe hat der Stuhl dort?",
    "French": "Je suis debout à côté du bureau, face à la fenêtre. De quelle couleur est la chaise ?",
    "Spanish": "Estoy de pie junto al escritorio, mirando a la ventana. ¿De qué color es la silla?",
}


def row(name: str, estimate: float, exact: float) -> None:
    print(f"{name:60} {estimate:9,.0f} {exact:9,.0f} {estimate / exact - 1:+6.0%}")


def main(data_dir: str) -> None:
    logging.disable(logging.WARNING)
    meters, count = (Meter(), Meter(TOKENIZER)), exact_counter(TOKENIZER)
    entries = load_catalogue().benchmarks.items()
    runs = [(name, {"context": context}) for name, entry in entries for context in entry.contexts]
    print(f"{'':60} {'estimate':>9} {'SmolLM2':>9}")
    for name, options in runs + VARIANTS:
        label = " ".join([name, *map(str, options.values())])
        try:
            with without_downloads():
                evaluation = Evaluation(name, data_dir=data_dir, **options)
                items = evaluation.items[:: -(len(evaluation.items) // -40)]
                row(label, *(meter.cost(evaluation, items).input_tokens for meter in meters))
        except SpatialEvalsError as error:
            print(f"{label:60} not measured: {error!s:.50}")
    for language, text in LANGUAGES.items():
        row(language, estimate_tokens([text]), count([text]))


if __name__ == "__main__":
    main(sys.argv[1])
