"""HWP, HWPX, DOCX and PPTX files: their text, their equations, and the ledger rows of those that cannot be read."""

import io
import random
import sys
import zipfile

import pytest
from support import Finished, write

from corpusmill import RecipeError
from corpusmill.formats.chunks import Unread
from corpusmill.formats.office import package
from corpusmill.formats.office.document import read_document
from corpusmill.formats.office.hwp import read_hwp
from corpusmill.formats.office.hwp_equations import equation

OPEN_XML = "http://schemas.openxmlformats.org"
NAMESPACES = (
    f'xmlns:w="{OPEN_XML}/wordprocessingml/2006/main" xmlns:m="{OPEN_XML}/officeDocument/2006/math" '
    f'xmlns:a="{OPEN_XML}/drawingml/2006/main" xmlns:p="{OPEN_XML}/presentationml/2006/main" '
    f'xmlns:r="{OPEN_XML}/officeDocument/2006/relationships" xmlns:mc="{OPEN_XML}/markup-compatibility/2006" '
    'xmlns:hp="http://www.hancom.co.kr/hwpml/2011/paragraph" xmlns:hh="http://www.hancom.co.kr/hwpml/2011/head"'
)
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


def xml(content, root="root"):
    return f"<{root} {NAMESPACES}>{content}</{root}>"


def zipped(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def docx(body, **parts):
    others = {f"word/{name}.xml": xml(content) for name, content in parts.items()}
    return zipped({"word/document.xml": xml(f"<w:body>{body}</w:body>"), **others})


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{cell if '<' in cell else paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def item(text, depth, list_id=1):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>')


def level(depth, style, pattern):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{pattern}"/></w:lvl>'
    )


RAISED = '<w:vertAlign w:val="superscript"/>'
REPORT_BODY = (
    paragraph("개요", '<w:pStyle w:val="mine"/>')
    + paragraph(run("면적은 10") + run("4", RAISED) + run(" m") + run("2", RAISED) + '<w:r><w:footnoteReference w:id="7"/></w:r>')
    + item("목적", 0) + item("범위", 1) + item("방법", 1) + item("세부", 2) + item("결과", 0) + item("다시", 0, 2)
    + table(["구분", "값"], ["가 | 나", "1"], ["<w:tcPr><w:vMerge/></w:tcPr>", paragraph("2") + paragraph("3")])
)  # fmt: skip
REPORT_PARTS = {
    "styles": '<w:style w:styleId="2"><w:name w:val="heading 2"/></w:style><w:style w:styleId="mine"><w:basedOn w:val="2"/></w:style>',
    "numbering": f'<w:abstractNum w:abstractNumId="0">{level(0, "decimal", "%1.")}{level(1, "ganada", "%2.")}{level(2, "bullet", "o")}</w:abstractNum>'
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>',
    "footnotes": f'<w:footnote w:id="7">{paragraph("추정치이다.")}</w:footnote>',
}


def test_a_word_file_keeps_its_structure():
    report = docx(REPORT_BODY, **REPORT_PARTS)
    assert read_document(report) == (
        "## 개요\n\n면적은 10⁴ m²[1]\n\n1. 목적\n   가. 범위\n   나. 방법\n      - 세부\n2. 결과\n1. 다시\n\n"
        "| 구분 | 값 |\n| --- | --- |\n| 가 \\| 나 | 1 |\n| 가 \\| 나 | 2 3 |\n\n[1] 추정치이다."
    )
    plain = read_document(report, "plain")
    assert plain.startswith("개요\n") and "구분 | 값\n" in plain and "---" not in plain and "10⁴" in plain


def test_only_what_word_shows_is_read():
    box = f"<w:txbxContent>{paragraph('Box')}</w:txbxContent>"
    body = paragraph(
        f"{run('Pay ')}<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run('7')}</w:ins>"
        f"<w:moveFrom>{run('moved')}</w:moveFrom>{run('hidden', '<w:vanish/>')}<w:r><w:instrText>PAGE</w:instrText></w:r>"
        '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>'
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>"
    )
    assert read_document(docx(f"<w:sdt><w:sdtContent>{body}</w:sdtContent></w:sdt>")) == "Pay 7μ\n\nBox"


def test_a_frame_is_unwrapped_and_an_inner_table_stays_in_its_place():
    inner = table(["a", "b"], ["1", "2"])
    assert read_document(docx(table([paragraph("Before") + inner + paragraph("After")]))) == (
        "Before\n\n| a | b |\n| --- | --- |\n| 1 | 2 |\n\nAfter"
    )
    assert read_document(docx(table(["x", "y"], ["z", inner]))).endswith("| z | a, b; 1, 2; |")


def maths(**parts):
    return "".join(f"<m:{tag}>{x if '<' in x else f'<m:r><m:t>{x}</m:t></m:r>'}</m:{tag}>" for tag, x in parts.items())


@pytest.mark.parametrize(
    ("content", "tex"),
    [
        (maths(f=maths(num="a+b", den=maths(rad=maths(deg="", e="2π")))), r"\frac{a+b}{\sqrt{2\pi}}"),
        (maths(sSup=maths(e=maths(d=maths(e="x+1")), sup="n")), "(x+1)^{n}"),
        (maths(nary='<m:naryPr><m:chr m:val="∑"/></m:naryPr>' + maths(sub="k=0", sup="n", e="k")), r"\sum_{k=0}^{n}k"),
        (maths(r='<m:rPr><m:sty m:val="b"/></m:rPr><m:t>|v|</m:t>'), r"\vert \mathbf{v}\vert"),
        (maths(func=maths(fName="sin", e="x")), r"\sin x"),
        (
            maths(d=maths(e=maths(m=maths(mr=maths(e="1") + maths(e="2")) * 2))),
            r"\begin{pmatrix} 1 & 2 \\ 1 & 2 \end{pmatrix}",
        ),
    ],
)
def test_words_equations_become_tex(content, tex):
    body = paragraph(run("So ") + maths(oMath=content)) + paragraph(maths(oMathPara=maths(oMath=content)))
    assert read_document(docx(body)) == f"So ${tex}$\n\n$${tex}$$"


def shape(role, *paragraphs):
    placeholder = f'<p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr>' if role else ""
    lines = "".join(f"<a:p>{properties}<a:r><a:t>{text}</a:t></a:r></a:p>" for properties, text in paragraphs)
    return f"<p:sp>{placeholder}<p:txBody>{lines}</p:txBody></p:sp>"


def slide(*shapes):
    return xml(f"<p:cSld><p:spTree>{''.join(shapes)}</p:spTree></p:cSld>")


NUMBERED = '<a:pPr lvl="1"><a:buAutoNum type="alphaLcParenR"/></a:pPr>'
DECK = {
    "ppt/presentation.xml": xml('<p:sldIdLst><p:sldId r:id="b"/><p:sldId r:id="a"/></p:sldIdLst>'),
    "ppt/_rels/presentation.xml.rels": xml('<R Id="a" Target="slides/slide1.xml"/><R Id="b" Target="/ppt/slides/slide2.xml"/>'),
    "ppt/slides/slide1.xml": slide(f"<p:grpSp>{shape('', ('', 'Thanks'))}</p:grpSp>", shape("sldNum", ("", "2"))),
    "ppt/slides/slide2.xml": slide(shape("body", ("", "Aims"), (NUMBERED, "Speed"), (NUMBERED, "Size")), shape("title", ("", "Plan"))),
    "ppt/slides/_rels/slide2.xml.rels": xml('<R Id="n" Target="../notesSlides/notesSlide1.xml"/>'),
    "ppt/notesSlides/notesSlide1.xml": slide(shape("body", ("", "Speak slowly.")), shape("sldNum", ("", "1"))),
}  # fmt: skip


def test_slides_come_in_the_order_of_the_show():
    assert read_document(zipped(DECK)) == "# Plan\n\n- Aims\n  a) Speed\n  b) Size\n\nSpeak slowly.\n\nThanks"


def line(content, shape=0):
    content = content if "<hp:" in content else f"<hp:t>{content}</hp:t>"
    return f'<hp:p paraPrIDRef="{shape}"><hp:run>{content}</hp:run></hp:p>'


def hwpx_table(*rows):
    cells = ("".join(f"<hp:tc><hp:subList>{line(cell)}</hp:subList></hp:tc>" for cell in row) for row in rows)
    return line(f"<hp:tbl>{''.join(f'<hp:tr>{row}</hp:tr>' for row in cells)}</hp:tbl>")


def control(name, text):
    return f"<hp:ctrl><hp:{name}><hp:subList>{line(text)}</hp:subList></hp:{name}></hp:ctrl>"


NOTICE = {
    "Contents/header.xml": xml(
        '<hh:refList><hh:numberings><hh:numbering id="1"><hh:paraHead level="1" numFormat="ROMAN_CAPITAL">^1.</hh:paraHead></hh:numbering></hh:numberings>'
        '<hh:paraProperties><hh:paraPr id="5"><hh:heading type="OUTLINE" level="0"/></hh:paraPr></hh:paraProperties></hh:refList>'
    ),
    "Contents/section10.xml": xml(line("붙임", 5) + hwpx_table(["구분", "", "금액"], ["가", "", "5만원"])),
    "Contents/section2.xml": xml(
        line("개요", 5)
        + line(
            f"{control('header', '머리말')}<hp:t>속력</hp:t>{control('footNote', '평균값')}<hp:t>은<hp:nbSpace/></hp:t>"
            "<hp:equation><hp:script>s over t</hp:script></hp:equation><hp:t>이<hp:deleteBegin/>었<hp:deleteEnd/>다.</hp:t>"
        )
    ),
}


def test_hwpx_keeps_the_words_after_a_footnote():
    assert read_document(zipped(NOTICE)) == (
        "# I. 개요\n\n속력[1]은 $\\frac{s}{t}$이다.\n\n# II. 붙임\n\n| 구분 | 금액 |\n| --- | --- |\n| 가 | 5만원 |\n\n[1] 평균값"
    )


def test_unhwps_markup_is_told_from_the_authors_signs():
    pytest.importorskip("unhwp")
    text = r"$5 a*b_c C:\d [a](b) <br> <u> `x` **"
    escaped = text.replace("<", "&lt;")
    section = xml(line(escaped) + line("1. 하나") + hwpx_table(["가|나", "다"], [escaped, "라"]), "hp:sec")
    spine = '<package><manifest><item id="section0" href="Contents/section0.xml"/></manifest><spine><itemref idref="section0"/></spine></package>'
    # The library gives the same Markdown for HWPX, which is far simpler to write than HWP.
    content = zipped(
        {"mimetype": "application/hwp+zip", "Contents/content.hpf": spine, "Contents/section0.xml": section}
    )
    assert read_hwp(content, "markdown") == f"{text}\n\n1. 하나\n\n| 가\\|나 | 다 |\n| --- | --- |\n| {text} | 라 |"


@pytest.mark.parametrize(
    ("script", "written"),
    [
        ("x = {-b +- sqrt {b^2 -4ac}} over {2a}", r"$x=\frac{-b\pm\sqrt{b^{2}-4ac}}{2a}$"),
        ("1 + 2a OVER 3b", r"$1+\frac{2a}{3b}$"),
        ("rmNaOH LEFT ( itaq RIGHT )", r"$\mathrm{NaOH}(aq)$"),
        ("sum from {k=1} to n a_k", r"$\sum_{k=1}^{n}a_{k}$"),
        ("lim _{x -> INF} sinx", r"$\lim_{x\to\infty}\sin x$"),
        ("root 3 of x + 10^-3", r"$\sqrt[3]{x}+10^{-3}$"),
        ("cases{1 & x>0 # 0 & 그외}", r"$\begin{cases} 1 & x>0 \\ 0 & \text{그외} \end{cases}$"),
        ("bar {AB} = 2 pi r, 30 DEG", r"$\overline{AB}=2\pi r,30^{\circ}$"),
        ("LEFT | x over 2 RIGHT |", r"$\left\vert\frac{x}{2}\right\vert$"),
        ("(a+b) over c", "`(a+b) over c`"),
        ("LADDER {2&12&28}", "`LADDER {2&12&28}`"),
        ("{" * 500, f"`{'{' * 500}`"),
    ],
)
def test_hancoms_equations_become_tex_or_stay_as_written(script, written):
    assert equation(script) == written


def test_each_file_of_a_folder_is_a_document_or_a_row_that_says_why_not(tmp_path):
    pytest.importorskip("unhwp")
    files = {
        "a.docx": (docx(paragraph("Word")), None),
        "b.pptx": (zipped(DECK), None),
        "misnamed.hwp": (zipped(NOTICE), None),
        "old.hwp": (b"HWP Document File V3.00 \x1a", "too_old"),
        "old.doc": (COMPOUND_FILE + "WordDocument".encode("utf-16-le"), "too_old"),
        "locked.docx": (COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        "locked.hwpx": (zipped(NOTICE | {"META-INF/manifest.xml": "<m><encryption-data/></m>"}), "encrypted"),
        "drm.hwp": (b"\x9b DRMONE  This Document is encrypted", "encrypted"),
        "blank.docx": (docx(""), "empty"),
    }
    for name, (content, _) in files.items():
        write(tmp_path / "in" / name, content)
    done = Finished(tmp_path / "in", output=tmp_path / "out")
    found = {row["origin"][2:-2]: row.get("reason") for row in done.kept + done.removed}
    assert found == {name: reason for name, (_, reason) in files.items()}


LAUGHS = '<!DOCTYPE x [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;">]><x>&b;</x>'


@pytest.mark.parametrize(
    ("content", "reason", "detail"),
    [
        (docx(paragraph("Cut"))[:-30], "bad_record", "damaged"),
        (zipped({"word/document.xml": xml("<w:body><w:p>")}), "bad_record", "damaged"),
        (zipped({"notes.txt": "x"}), "bad_record", "no document inside"),
        (zipped({"word/document.xml": LAUGHS}), "bad_record", "entities"),
        (zipped({"word/document.xml": LAUGHS.encode("utf-16")}), "bad_record", "entities"),
        (docx("<w:sdt>" * 5000 + "</w:sdt>" * 5000), "nested_too_deep", "nested"),
    ],
    ids=["cut", "unclosed", "other zip", "entities", "entities in UTF-16", "deep"],
)
def test_a_broken_file_says_what_is_wrong(content, reason, detail):
    with pytest.raises(Unread, match=f"{reason}.*{detail}"):
        read_document(content)


def test_a_long_document_is_read_but_one_huge_element_is_not(monkeypatch):
    monkeypatch.setattr(package, "MOST_TAGS", 5000)
    monkeypatch.setattr(package, "_BLOCK", 4096)
    assert read_document(docx(paragraph("line") * 3000)).count("line") == 3000
    with pytest.raises(Unread, match="too_large"):
        read_document(docx(table([paragraph("line") * 3000])))
    monkeypatch.setattr(package, "LARGEST_RECORD", 1 << 16)
    with pytest.raises(Unread, match="expands"):
        read_document(docx(" " * (1 << 17)))


def test_scrambled_markup_gives_text_or_a_reason():
    draw, outcomes = random.Random(0), set()
    report = zipfile.ZipFile(io.BytesIO(docx(REPORT_BODY, **REPORT_PARTS)))
    for parts in [DECK, NOTICE, {name: report.read(name).decode() for name in report.namelist()}] * 100:
        name = draw.choice(list(parts))
        pieces = parts[name].split('"')
        pieces[draw.randrange(1, len(pieces), 2)] = draw.choice(["", "-1", "0", "9" * 30, "²", "x", "<"])
        try:
            outcomes.add(type(read_document(zipped(parts | {name: '"'.join(pieces)}))))
        except Unread:
            outcomes.add(Unread)
    assert outcomes == {str, Unread}


def test_a_mathtype_equation_leaves_a_mark():
    embedded = (
        '<w:r><w:object><o:OLEObject xmlns:o="urn:schemas-microsoft-com:office:office" ProgID="{}"/></w:object></w:r>'
    )
    body = paragraph(
        run("So ") + embedded.format("Equation.DSMT4") + embedded.format("Excel.Sheet.12") + run(" holds.")
    )
    assert Finished(write("a.docx", docx(body))).texts == ["So [equation] holds."]


def test_all_missing_extras_are_named_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "unhwp", None), monkeypatch.setitem(sys.modules, "pypdfium2", None)
    write("in/a.hwp", "x"), write("in/b.pdf", "x")
    with pytest.raises(RecipeError, match=r'unhwp and pypdfium2 are not installed.*".\[office,pdf\]"'):
        Finished("in")
