import numpy as np
import pytest
from PIL import ExifTags, Image

from simkrt_model.errors import InputError
from simkrt_model.images import ImageFile, Preprocessing
from simkrt_model.layouts import list_images

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 20), np.uint8)
CLEAN = Image.fromarray(PIXELS)
SIZE = Preprocessing(10, 15)


def upright_by_exif():
    image = CLEAN.transpose(Image.Transpose.ROTATE_90)
    image.getexif()[ExifTags.Base.Orientation] = 6
    return image


TWINS = {
    "a.bmp": CLEAN,
    "a.GIF": CLEAN,
    "a.pgm": CLEAN,
    "rgb.png": CLEAN.convert("RGB"),
    "rgba.png": CLEAN.convert("RGBA"),
    "la.png": CLEAN.convert("LA"),
    "palette.png": CLEAN.convert("P"),
    "cmyk.tif": CLEAN.convert("CMYK"),
    "deep.png": Image.fromarray(PIXELS.astype(np.uint16) * 257),
    "deep.pgm": Image.fromarray(PIXELS.astype(np.uint16) * 257),
    "deep.tif": Image.fromarray(PIXELS.astype(np.uint16) * 257),
    "float.tif": Image.fromarray(PIXELS.astype(np.float32) / 255),
    "turned.png": upright_by_exif(),
}


@pytest.mark.parametrize("name", TWINS)
def test_an_image_loads_like_its_clean_twin(name, tmp_path):
    TWINS[name].save(tmp_path / name, exif=TWINS[name].getexif())
    file = ImageFile(tmp_path / name)
    assert file.size() == CLEAN.size
    assert (file.load(SIZE) == SIZE(CLEAN)).all()


def test_bytes_saved_as_sixteen_bits_are_refused_not_read_as_black(tmp_path):
    Image.fromarray(PIXELS.astype(np.uint16)).save(tmp_path / "dark.png")
    with pytest.raises(InputError, match=r"dark\.png.*0\.\.65535"):
        ImageFile(tmp_path / "dark.png").load(SIZE)


def test_resize_modes():
    wide = Image.fromarray(np.tile(np.repeat([50, 200, 50], [4, 8, 4]), (4, 1)).astype(np.uint8))
    stretched, cropped, padded = (
        Preprocessing(4, 4, resize=mode)(wide)[..., 0] for mode in ("stretch", "crop", "pad")
    )
    assert stretched[0, 0] < 100 < stretched[0, 1]
    assert (cropped == 200).all()
    assert padded[0].max() == 0 < padded.max()


@pytest.fixture
def folder(tmp_path):
    for name in ("a/2.png", "a/10.PNG", "b/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        CLEAN.save(tmp_path / name)
    return tmp_path


def test_strays_are_passed_over_and_counted(folder):
    (folder / ".git").mkdir()
    for name in ("README", "a/Thumbs.db", "a/._2.png", "b/notes.csv"):
        (folder / name).write_text("not a picture")
    (folder / "b/1.png").rename(folder / "b/no-ending")
    listing = list_images(folder)
    assert [file.path.name for file in listing.files] == ["2.png", "10.PNG", "no-ending"]
    assert listing.passed_over == 5


@pytest.mark.parametrize("kept", [0, 10, 200])
def test_a_damaged_image_is_named(folder, kept):
    (folder / "b/1.png").write_bytes((folder / "b/1.png").read_bytes()[:kept])
    with pytest.raises(InputError, match=r"b.1\.png"):
        list_images(folder).load(SIZE)


def test_an_empty_class_is_named(folder):
    (folder / "empty").mkdir()
    with pytest.raises(InputError, match="empty: this class has no images"):
        list_images(folder)
