"""Small files of the kinds that people bring."""

import io
import zipfile


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def picture(shade=255, kind="PNG"):
    """A picture with nothing on it. Each shade gives another file."""
    from PIL import Image

    return saved(lambda file: Image.new("L", (400, 300), shade).save(file, kind))


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def word_file(*paragraphs):
    import docx

    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document.save)


def hide_ocr(monkeypatch):
    """As in a plain install."""
    from runner.formats.documents import ocr

    monkeypatch.setattr(ocr, "find_spec", lambda name: None)
