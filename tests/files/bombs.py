"""Small files that unpack to a great deal."""

import io
import zipfile
import zlib

from tests.files.samples import docx, xlsx, zipped


def _members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _tightly(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def repeated_string(rows=100_000, cell='<c r="A{0}" t="s"><v>0</v></c>'):
    """A workbook in which every row shows the one shared string."""
    members, sheet = _members(xlsx(Sheet=[["x" * 32_000]])), "xl/worksheets/sheet1.xml"
    cells = "".join(f'<row r="{at}">{cell.format(at)}</row>' for at in range(2, rows + 1))
    members[sheet] = members[sheet].replace(b"</sheetData>", f"{cells}</sheetData>".encode())
    return zipped(members)


def empty_paragraphs(count):
    return _tightly(_members(docx("<w:p/>" * count)))


def inflating_pdf(mebibytes=400):
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(b" " * 2**20) for _ in range(mebibytes)) + packer.flush()
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 595 842] >>",
        b"<< /Type /Page /Parent 2 0 R /Contents 4 0 R >>",
        b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<< /Root 1 0 R >>\n%%EOF"
