from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from specdal import reader

from leafscan.errors import InputError
from leafscan.pipeline.inputs import find_inputs
from leafscan.pipeline.jobs import Options
from leafscan.pipeline.spectrum import SpectrumJob
from leafscan.sensors.spectrometer import MAX_BYTES, PARSERS, read_spectrum
from spectra_support import asd_bytes, leaf_spectra, sed_text, sig_text

NM = np.arange(350.0, 1076)
LEAF = leaf_spectra(NM, 1)[0]
WHITE = 20_000 + 9000 * np.sin(NM / 200)


@pytest.fixture
def read(tmp_path):
    def save_and_read(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_spectrum(path)

    return save_and_read


@pytest.fixture
def real(real_data, monkeypatch):
    for name, column in (("Ref.", "reference"), ("Target", "target")):
        monkeypatch.setitem(reader.SED_COLUMNS, f"Norm. DN ({name})", column)

    def both(pattern):
        (path,) = (real_data / "spectra" / "instrument-files").glob(pattern)
        return read_spectrum(path), reader.read(str(path))[0]

    return both


def test_real_asd_agrees_with_specdal(real):
    ours, theirs = real("*.asd")
    np.testing.assert_array_equal(ours.wavelengths, theirs.index)
    np.testing.assert_allclose(ours.reflectance, theirs.tgt_reflect / theirs.ref_reflect)
    assert (ours.time.isoformat(), ours.serial) == ("2009-07-24T11:57:36", "16122")


def test_real_sig_agrees_with_specdal_and_loses_only_its_overlaps(real):
    ours, theirs = real("*.sig")
    kept = np.r_[:512, 523:768, 769:1024]
    np.testing.assert_array_equal(ours.wavelengths, theirs.index[kept])
    np.testing.assert_allclose(ours.reflectance, theirs.pct_reflect.iloc[kept])
    assert (np.diff(ours.wavelengths) > 0).all()
    assert (ours.latitude, ours.longitude) == pytest.approx((46.679205, -92.519377))
    assert (ours.time.isoformat(), ours.serial) == ("2015-08-06T09:37:15", "1152050")


def test_real_sed_agrees_with_specdal(real):
    ours, theirs = real("*6_working.sed")
    np.testing.assert_array_equal(ours.wavelengths, theirs.index)
    np.testing.assert_allclose(ours.reflectance, theirs.pct_reflect)
    assert (ours.notes, ours.latitude, ours.serial) == ((), None, "1566060")


def test_real_sed_without_reflectance_is_converted_and_says_so(real):
    ours, theirs = real("*not_working.sed")
    np.testing.assert_allclose(ours.reflectance, theirs.target / theirs.reference)
    assert "no reflectance column" in ours.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        asd_bytes(LEAF * WHITE, WHITE),
        asd_bytes(LEAF * WHITE, WHITE, b"as6", dtype="<f4"),
        asd_bytes(LEAF * WHITE, WHITE, b"as7", kind=0, dtype="<i4"),
        asd_bytes(LEAF * WHITE, WHITE, b"as7", kind=2) + b"audit log",
        asd_bytes(LEAF, version=b"ASD", dtype="<f4"),
        asd_bytes(100 * LEAF, version=b"asd", dtype="<f4"),
    ],
    ids=["v8", "v6 float", "raw integers", "radiance", "v1", "percent"],
)
def test_asd_versions(read, content):
    spectrum = read("leaf.ASD", content)
    np.testing.assert_array_equal(spectrum.wavelengths, NM)
    np.testing.assert_allclose(spectrum.reflectance, LEAF, atol=1e-4)
    assert spectrum.time.isoformat() == "2024-07-24T09:15:30"


@pytest.mark.parametrize(
    "columns",
    [
        {"Wvl": NM, "Reflect. %": 100 * LEAF},
        {"Wvl": NM, "Reflect. [1.0]": LEAF},
        {"Wvl": NM, "Reflect.": 100 * LEAF},
        {"Chan.#": NM - 349, "Wvl": NM, "Tgt./Ref. %": 100 * LEAF},
        {"Wvl": NM, "Rad. (Target)": LEAF * WHITE, "Rad. (Ref.)": WHITE},
        {"Wvl": NM, "Ref. DN": WHITE, "Tgt. DN": LEAF * WHITE},
    ],
    ids=lambda columns: list(columns)[-1],
)
def test_sed_columns(read, columns):
    spectrum = read("leaf.sed", sed_text(columns, Latitude="40.79123", Longitude="-73.50000"))
    np.testing.assert_allclose(spectrum.reflectance, LEAF, atol=1e-6)
    assert (spectrum.latitude, spectrum.longitude) == (40.79123, -73.5)
    assert spectrum.time.isoformat() == "2024-07-25T09:15:30"


def test_a_dark_target_in_percent_stays_dark(read):
    text = sed_text({"Wvl": NM, "Reflect. %": np.full(NM.size, 0.8)})
    np.testing.assert_allclose(read("felt.sed", text).reflectance, 0.008)


def test_decimal_commas_and_foreign_letters(read):
    text = sig_text(NM, LEAF).replace(".", ",").replace("units", "comm= Blätter\r\n\r\nunits")
    np.testing.assert_allclose(read("a.sig", text.encode("cp1252")).reflectance, LEAF, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.asd", asd_bytes(WHITE, WHITE, kind=0, taken=False), "no white reference"),
        ("a.asd", asd_bytes(WHITE, WHITE, kind=6), "transmittance"),
        ("a.asd", asd_bytes(WHITE, 0 * WHITE), "no light"),
        ("a.asd", asd_bytes(WHITE, WHITE)[:-8], "ends before"),
        ("a.asd", asd_bytes(WHITE), "ends before"),
        ("a.asd", b"Wavelength\tleaf\n" * 50, "not an ASD file"),
        ("a.sig", sig_text(NM, LEAF)[:-12], "Line 729"),
        ("a.sig", "", "not a Spectra Vista file"),
        ("a.sed", sed_text({"Wvl": NM, "Rad. (Target)": WHITE}), "neither reflectance nor"),
        ("a.sed", sed_text({"Wvl": NM, "Reflect. %": LEAF}, Channels=2151)[:-5], "726 of its 2151"),
        (
            "a.sed",
            sed_text({"Wvl": NM, "DN (Ref.)": WHITE, "DN (Target)": WHITE}, Integration="20,50"),
            "another integration time",
        ),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_refusals_name_the_file_and_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(name, content)


def test_a_huge_file_is_refused(read):
    with pytest.raises(InputError, match="too large"):
        read("a.sed", bytes(MAX_BYTES + 1))


def test_a_row_has_samples_indices_and_the_instruments_warning(tmp_path):
    content = bytearray(asd_bytes(LEAF * WHITE, WHITE * (NM > 350)))
    content[422] = 1
    (tmp_path / "a.asd").write_bytes(content)
    (row,) = SpectrumJob(tmp_path / "a.asd").measure(Options()).scan.rows()
    assert (row["r350"], row["r550"]) == (None, pytest.approx(LEAF[200], abs=1e-6))
    assert row["ndvi"] == pytest.approx(0.79, abs=0.02)
    assert row["flags"] == "bands_dropped;saturated"


SMALL = {
    ".asd": asd_bytes(WHITE[:9] / 2, WHITE[:9]),
    ".sed": sed_text({"Wvl": NM[:9], "Reflect. %": LEAF[:9]}, Channels=9).encode(),
    ".sig": sig_text(NM[:9], LEAF[:9]).encode(),
}


@pytest.mark.parametrize("suffix", SMALL)
@given(st.integers(0, 650), st.integers(0, 700), st.binary(max_size=8))
def test_damage_gives_a_spectrum_or_a_message(suffix, at, lost, put):
    content = SMALL[suffix]
    with suppress(InputError):
        spectrum = PARSERS[suffix](content[:at] + put + content[at + (lost % 3 and lost) :])
        assert (np.diff(spectrum.wavelengths) > 0).all()
        assert spectrum.wavelengths.shape == spectrum.reflectance.shape


def test_asd_files_that_count_in_their_ending_are_found_and_read(tmp_path, read):
    assert read("leaf.001", asd_bytes(LEAF * WHITE, WHITE)).reflectance == pytest.approx(LEAF)
    (tmp_path / "backup.001").write_bytes(b"7z")
    assert find_inputs([tmp_path]).files == {"spectrum": [tmp_path / "leaf.001"]}
