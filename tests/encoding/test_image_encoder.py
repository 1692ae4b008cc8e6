import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tiny_models import WIDTH, pictures, save_pictures

from skal.encoding.pretrained import ImageEncoder
from skal.inputs import pictures as reading
from skal.inputs.pictures import PictureError, open_picture

RAMP = np.add.outer(np.arange(20) * 9, np.arange(30) * 2).astype(np.uint8)
GREY = np.stack([RAMP] * 3, axis=-1)


def test_arrays_images_and_paths_give_the_same_vectors(image_model, tmp_path):
    encoder, (pixels, _) = ImageEncoder(image_model), pictures(4)
    paths, _ = save_pictures(tmp_path, 4)
    expected = encoder.fit_transform(pixels)
    assert expected.shape == (4, 2 * WIDTH)
    assert len(np.unique(expected, axis=0)) == 4
    mixed = [tmp_path / "0.png", pixels[1], Image.fromarray(pixels[2]), f" {paths[3]} "]
    for X in paths, pd.DataFrame({"file": paths}), mixed, pixels / 255, np.moveaxis(pixels, 3, 1):
        np.testing.assert_allclose(encoder.transform(X), expected, atol=2e-3)
    assert encoder.transform([RAMP, pixels[0]]).any(axis=1).all()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "L"),
        ("a.png", "LA"),
        ("a.png", "P"),
        ("a.png", "I;16"),
        ("a.JPG", "L"),
        ("a.jpeg", "CMYK"),
        ("a.webp", "RGBA"),
    ],
)
def test_every_kind_of_file_is_turned_upright_and_made_rgb(tmp_path, name, mode):
    sideways = np.rot90(RAMP)
    deep = sideways.astype(np.uint16) * 257
    picture = Image.fromarray(deep) if mode == "I;16" else Image.fromarray(sideways).convert(mode)
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.save(tmp_path / name, exif=exif, quality=100)
    np.testing.assert_allclose(np.asarray(open_picture(tmp_path / name), int), GREY, atol=4)


def test_what_is_transparent_is_white():
    assert np.asarray(open_picture(np.zeros((2, 5, 4), np.uint8))).min() == 255


def test_a_bad_picture_is_named_once_and_the_others_are_embedded(
    image_model, tmp_path, caplog, monkeypatch
):
    (good, cut), _ = save_pictures(tmp_path, 2)
    (tmp_path / "1.png").write_bytes((tmp_path / "1.png").read_bytes()[:200])
    (tmp_path / "page.jpg").write_text("<html>")
    (tmp_path / "folder.png").mkdir()
    Image.new("1", (2000, 2000)).save(tmp_path / "huge.png")
    monkeypatch.setattr(reading, "MAX_PIXELS", 10**6)
    bad = [
        cut,
        *(str(tmp_path / n) for n in ("page.jpg", "folder.png", "huge.png", "gone\x1b.png")),
    ]

    for _ in range(2):
        vectors = ImageEncoder(image_model).transform([good, None, *bad, np.full((5, 5), -3.0)])

    assert vectors.any(axis=1).tolist() == [True] + [False] * 7
    assert [caplog.text.count(repr(path)) for path in bad] == [1] * 5
    assert len(caplog.records) == 6
    assert "4,000,000 pixels" in caplog.text


@given(st.sampled_from(["png", "jpg", "webp"]), st.integers(0, 150), st.binary(max_size=6))
def test_any_damage_gives_a_picture_or_its_name(tmp_path, suffix, at, damage):
    Image.fromarray(GREY).save(path := tmp_path / f"a.{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[:at] + damage + content[at + 4 :])
    try:
        outcome = open_picture(path, 8).mode
    except PictureError as error:
        outcome = str(error)
    assert outcome == "RGB" or path.name in outcome


def test_pictures_are_cached_by_content_and_not_by_name(image_model, tmp_path, embedded):
    encoder = ImageEncoder(image_model)
    encoder.transform([])
    embedded.clear()
    first = encoder.transform(save_pictures(tmp_path / "a", 3)[0])
    np.testing.assert_array_equal(encoder.transform(save_pictures(tmp_path / "b", 3)[0]), first)
    assert len(embedded) == 3
    assert not np.allclose(encoder.transform(save_pictures(tmp_path / "a", 3, seed=1)[0]), first)


def test_a_folder_is_listed_and_paths_start_where_they_are_told(tmp_path):
    for name in "b.PNG", "cats/a.jpg", "cats/._a.jpg", ".trash/c.png", "notes.txt", "d.png/e.webp":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert reading.list_pictures(tmp_path) == ["b.PNG", "cats/a.jpg", "d.png/e.webp"]
    cells = ["cats\\a.jpg ", str(tmp_path / "b.PNG"), "n/a", "https://example.org/a.png"]
    found = [str(tmp_path / "cats/a.jpg"), cells[1], "", ""]
    assert reading.resolve_paths(cells, tmp_path) == found
    assert reading.names_pictures([*cells[:2], "", None])
    assert not reading.names_pictures(cells[2:])
