import pytest

import hfpn_studio as hs
from hfpn_studio.formats import markup

NET = '<pnml><net id="n"><place id="p"><name><text>Rev-erbé</text></name></place></net></pnml>'


def load(tmp_path, content):
    (tmp_path / "net.pnml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return hs.load(tmp_path / "net.pnml").net


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("", "utf-8-sig"),
        ('<?xml version="1.0" encoding="UTF-16"?>', "utf-16"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1"),
        ('<?xml version="1.0" encoding="windows-1252"?>', "cp1252"),
        ("<!DOCTYPE pnml><!-- R&D; -->", "utf-8"),
        ('<!DOCTYPE pnml PUBLIC "-//PNML//EN" "pnml.dtd?a&b;">', "utf-8"),
        ("<!DOCTYPE pnml [<!ELEMENT pnml ANY><!ATTLIST net id CDATA #REQUIRED>]>", "utf-8"),
    ],
)
def test_marks_encodings_and_doctypes_change_nothing(tmp_path, head, encoding):
    assert list(load(tmp_path, (head + NET).encode(encoding)).entities) == ["Rev-erbé"]


def test_prefixes_and_the_standard_entities_are_read(tmp_path):
    text = '<!DOCTYPE x><p:pnml xmlns:p="urn:p"><p:net><p:place id="a&amp;b&#233;"/></p:net><![CDATA[&x;]]></p:pnml>'
    assert list(load(tmp_path, text).entities) == ["a&bé"]


@pytest.mark.parametrize("suffix", [".pnml", ".xml", ".spn"])
@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE pnml [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><pnml>&b;</pnml>',
        '<!DOCTYPE pnml [<!ENTITY a SYSTEM "{folder}/other.dtd">]><pnml>&a;</pnml>',
        '<!DOCTYPE pnml [<!ENTITY % a SYSTEM "{folder}/other.dtd">%a;]><pnml/>',
        '<!DOCTYPE pnml SYSTEM "{folder}/other.dtd"><pnml>&a;</pnml>',
        '<!DOCTYPE pnml SYSTEM "{folder}/other.dtd"><pnml><net id="x&a;"/></pnml>',
    ],
)
def test_entities_are_refused_and_no_other_file_is_read(tmp_path, text, suffix):
    (tmp_path / "other.dtd").write_text('<!ENTITY a "from the other file"><!ENTITY')
    (path := tmp_path / f"net{suffix}").write_text(text.format(folder=tmp_path.as_uri()))
    with pytest.raises(hs.HfpnError, match="entity of its own, 'a'"):
        hs.load(path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty or cut short"),
        (NET[:50], "empty or cut short"),
        (NET.replace("</net>", ""), "mismatched tag: line 1"),
        (NET.encode("latin-1"), "save it as UTF-8"),
        (b"PK\x03\x04\x00", "not well-formed"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><pnml/>', "encoding is not read"),
        ('<?xml version="1.0" encoding="none"?><pnml/>', "encoding is not read"),
        ('<!DOCTYPE pnml [<!ATTLIST a b CDATA "long">]><pnml/>', "gives 'b' a default"),
        ("<a>" * 3000, "nest over 2,000 deep"),
        (b"<a/>" * (markup.MOST_TAGS + 1), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_xml_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(hs.HfpnError, match=words):
        load(tmp_path, content)


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(markup, "MOST_BYTES", len(NET))
    with pytest.raises(hs.HfpnError, match="over the limit"):
        load(tmp_path, NET + " ")


@pytest.mark.parametrize(("name", "advice"), [("liver.csv", "--data"), ("model.omex", "Unpack it")])
def test_what_is_no_model_is_named(name, advice, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(hs.HfpnError, match=advice):
        hs.load(tmp_path / name)
