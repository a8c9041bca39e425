"""The town at a position, offline, from GeoNames (CC BY 4.0: see NOTICE). Loaded on first use."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from math import cos, radians, sqrt
from typing import NamedTuple

from ambient_awareness.actors.location.geometry import KM_PER_DEGREE, Point

FARTHEST_KM = 100
_REACH = 0.005  # In km, times the square root of the population.
_LARGEST_REACH_KM = 30


class Town(NamedTuple):
    name: str
    country: str
    zone: str
    locale: str


@cache
def _table() -> tuple["array[float]", "array[float]", list[bytes]]:
    import gzip
    from importlib.resources import files

    lats, lons, rests = array("d"), array("d"), []
    packed = files("ambient_awareness.actors.location").joinpath("towns.tsv.gz").read_bytes()
    for line in gzip.decompress(packed).split(b"\n"):
        lat, lon, rest = line.split(b"\t", 2)
        lats.append(float(lat))
        lons.append(float(lon))
        rests.append(rest)
    return lats, lons, rests


def _within(point: Point, km: float) -> Iterator[tuple[float, int, Town]]:
    lats, lons, rests = _table()
    north = km / KM_PER_DEGREE
    east = north / max(cos(radians(min(90, abs(point.lat) + north))), 1e-6)
    for row in range(bisect_left(lats, point.lat - north), bisect_left(lats, point.lat + north)):
        if abs((lons[row] - point.lon + 180) % 360 - 180) > east:
            continue
        if (distance := point.km_to(Point(lats[row], lons[row]))) <= km:
            population, *names = rests[row].decode().split("\t")
            yield distance, int(population), Town(*names)


def town_at(point: Point) -> Town | None:
    """The nearest is often a district, so a larger town that reaches this far comes first."""
    near = list(_within(point, _LARGEST_REACH_KM)) or list(_within(point, FARTHEST_KM))
    if not near:
        return None
    nearest = min(near)[2]
    reaching = [
        (population, town)
        for distance, population, town in near
        if distance <= _REACH * sqrt(population)
        and (town.country, town.zone) == (nearest.country, nearest.zone)
    ]
    return max(reaching)[1] if reaching else nearest
