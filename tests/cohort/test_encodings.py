"""Text is read letter for letter in the encodings that spreadsheets save."""

from itertools import combinations

import pytest

from featpick.services.cohort.reading import read_table
from featpick.services.errors import InputError
from tests.cohort.tables import load, saved, stays

# Two column names, then two levels.
WORDS = [
    ("cp1252", ["Größe", "Übelkeit", "männlich", "häuslich"]),
    ("cp1252", ["Âge", "Fièvre", "à domicile", "décédé"]),
    ("cp1252", ["Año", "Nº historia", "Sí", "niño"]),
    ("cp1252", ["Età", "Mortalità", "Sì", "è deceduto"]),
    ("cp1252", ["Køn", "Højde", "Tromsø", "Næstved"]),
    ("cp1250", ["Płeć", "Ciśnienie", "Mężczyzna", "zmarł"]),
    ("cp1250", ["Věk", "Oddělení", "zemřel", "Těžký"]),
    ("cp1251", ["Возраст", "Отделение", "Терапия", "Хирургия"]),
    ("cp866", ["Возраст", "Отделение", "Терапия", "Хирургия"]),
    ("cp1253", ["Ηλικία", "Κλινική", "Χειρουργική", "Παθολογική"]),
    ("cp1254", ["Yaş", "Ölüm", "Şifa", "Göğüs"]),
    ("cp1255", ["משקל", "מחלקה", "פנימית", "כירורגיה"]),
    ("cp1256", ["العمر", "القسم", "جراحة", "باطنية"]),
    ("cp874", ["อายุ", "แผนก", "ศัลยกรรม", "อายุรกรรม"]),
    ("cp932", ["年齢", "診療科", "内科", "自宅退院"]),
    ("gb18030", ["年龄", "科室", "内科", "重症监护"]),
    ("cp950", ["年齡", "科別", "內科", "加護病房"]),
    ("cp949", ["나이", "진료과", "내과", "중환자실"]),
    ("mac_roman", ["Größe", "Gefäß", "männlich", "Frühreha"]),
    ("mac_roman", ["Décès", "Durée", "Médecine", "sévère"]),
    ("utf-16-le", ["Возраст", "Отделение", "Терапия", "Хирургия"]),
    ("utf-32", ["年齢", "診療科", "内科", "自宅退院"]),
]
WESTERN = [
    *("Größe", "Décès", "µmol/L", "µg", "°C", "Año", "kg/m²", "Ålder", "Død", "Gênero", "Œdème"),
    *("INTERNAÇÃO", "nº", "à", "£", "patient\N{RIGHT SINGLE QUOTATION MARK}s"),
    "Größe Décès µmol/L",
]


@pytest.mark.parametrize(("encoding", "words"), WORDS)
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_words_are_read_in_the_header_or_far_down_the_file(encoding, words, line_end, tmp_path):
    def read(*lines):
        return read_table(saved(tmp_path, line_end.join(lines).encode(encoding)))

    assert read(";".join(words), *["54;1,5;0;ICU"] * 50).names == words
    table = read("age;ward", *["54;ICU"] * 40_000, *(f"61;{word}" for word in words))
    assert table.columns["ward"][-4:].to_pylist() == words
    assert bool(table.notices) == (not encoding.startswith(("utf", "cp1252")))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be"])
def test_one_or_two_accents_are_enough(encoding, tmp_path):
    for word in WESTERN:
        text = f"{word},ward\n" + "54,ICU\n61,CCU\n" * 20
        assert read_table(saved(tmp_path, text.encode(encoding))).names == [word, "ward"]
        text = "age,ward\n" + f"54,ICU\n61,{word}\n" * 20
        assert read_table(saved(tmp_path, text.encode(encoding))).columns["ward"][1].as_py() == word


def test_units_alone_are_western(tmp_path):
    units = ["Temp °C", "Creatinine (µmol/L)", "Dose µg", "BMI kg/m²", "Cost £"]
    for names in combinations(units, 2):
        text = ",".join(names) + "\n" + "54,1.5\n" * 20
        assert tuple(read_table(saved(tmp_path, text.encode("cp1252"))).names) == names


def test_a_name_in_an_encoding_that_is_not_read_gets_the_remedy(tmp_path):
    text = stays(ward="ICU").rename(columns={"died": "Mirė"}).to_csv(index=False)
    with pytest.raises(InputError, match=r"no column .* save it as UTF-8"):
        load(saved(tmp_path, text.encode("cp775")), target="Mirė")
