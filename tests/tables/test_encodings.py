"""Unicode and Windows-1252 are read letter for letter, and other text is never read unremarked."""

from itertools import combinations

import pytest

from featpick.services.common.errors import InputError
from featpick.services.tables.reading import read_table
from tests.hospital_tables import cycled, load, saved, stays, values_of, warned

# Two column names, then two levels.
WORDS = [
    ("cp1252", ["Größe", "Übelkeit", "männlich", "häuslich"]),
    ("cp1252", ["Âge", "Fièvre", "à domicile", "décédé"]),
    ("cp1252", ["Año", "Nº historia", "Sí", "niño"]),
    ("cp1252", ["Età", "Mortalità", "Sì", "è deceduto"]),
    ("cp1252", ["Køn", "Højde", "Tromsø", "Næstved"]),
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
    assert bool(table.notices) == (encoding == "cp1252")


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


def test_another_code_page_keeps_its_levels_apart_and_is_warned_of(tmp_path):
    content = stays(ward=cycled("Терапия", "Хирургия")).to_csv(index=False).encode("cp1251")
    cohort = load(saved(tmp_path, content))
    assert values_of(cohort, "ward").tolist() == cycled(0, 1)
    assert "save it as UTF-8" in warned(cohort, "layout")[None]


def test_text_that_windows_1252_cannot_hold_is_refused_with_the_remedy(tmp_path):
    content = stays(ward=cycled("Ťažký", "ICU")).to_csv(index=False).encode("cp1250")
    with pytest.raises(InputError, match=r"unknown encoding\. Save it as CSV in UTF-8"):
        read_table(saved(tmp_path, content))


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "Śmierć"), ("gbk", "死亡")])
def test_a_name_in_a_code_page_that_is_not_read_gets_the_remedy(encoding, name, tmp_path):
    text = stays(ward="ICU").rename(columns={"died": name}).to_csv(index=False)
    with pytest.raises(InputError, match=r"no column .* save it as UTF-8"):
        load(saved(tmp_path, text.encode(encoding)), target=name)
