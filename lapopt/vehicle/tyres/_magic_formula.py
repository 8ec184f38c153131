"""The steady-state forces of the Magic Formula, versions 5.2 (PAC2002) and 6.1.

The symbols are those of Pacejka, "Tire and Vehicle Dynamics", section 4.3.2. The axes are ISO's,
and the slip angle enters as its tangent.
"""

from types import SimpleNamespace
from typing import NamedTuple

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.physics import soft_norm
from lapopt.vehicle.tyres._curves import peak, phase

REQUIRED = ("fnomin", "pcx1", "pdx1", "pkx1", "pcy1", "pdy1", "pky1", "pky2")
_ZERO = """pdx2 pdx3 pex1 pex2 pex3 pex4 pkx2 pkx3 phx1 phx2 pvx1 pvx2 ppx1 ppx2 ppx3 ppx4
    pdy2 pdy3 pey1 pey2 pey3 pey4 pey5 pky3 pky5 pky6 pky7 phy1 phy2 phy3 pvy1 pvy2 pvy3 pvy4
    ppy1 ppy2 ppy3 ppy4 ppy5 rbx1 rbx2 rbx3 rcx1 rex1 rex2 rhx1 rby1 rby2 rby3 rby4 rcy1 rey1 rey2
    rhy1 rhy2 rvy1 rvy2 rvy3 rvy4 rvy5 rvy6 inflpres nompres
    fzmin fzmax kpumin kpumax alpmin alpmax cammin cammax"""
_ONE = "lfzo lcx lmux lex lkx lhx lvx lgax lcy lmuy ley lky lhy lvy lgay lkyc lxal lyka lvyka"
DEFAULTS = dict.fromkeys(_ZERO.split(), 0.0) | dict.fromkeys(_ONE.split(), 1.0) | {"pky4": 2.0}
# Enough for a limit that only keeps the slip near the peak.
_PEAK_ITERATIONS = 2


class Curve(NamedTuple):
    """Force per unit of load: D sin(C atan(Bx − E (Bx − atan Bx))) + `lift`, x = slip + `shift`."""

    stiffness: Expr
    c: Expr
    d: Expr
    e: Expr
    asymmetry: Expr
    """What E loses where x is positive, and gains where it is negative."""
    shift: Expr
    lift: Expr

    @property
    def b(self) -> Expr:
        return self.stiffness / (self.c * self.d)

    @property
    def peak_slip(self) -> Expr:
        return peak(self.c, ca.fmin(self.e, 1), _PEAK_ITERATIONS) / ca.fabs(self.b)

    def rise(self, x: Expr, sign: Expr) -> Expr:
        return self.d * ca.sin(
            phase(self.b * x, self.c, ca.fmin(self.e - self.asymmetry * sign, 1))
        )

    def at(self, slip: Expr) -> Expr:
        return self.rise(slip + self.shift, ca.sign(slip + self.shift)) + self.lift


class MagicFormula:
    """A tyre at one load and inclination."""

    def __init__(self, p: SimpleNamespace, version: str, load: Expr, inclination: Expr) -> None:
        self._p, self._is_new, self._inclination = p, version == "6.1", inclination
        self._load = load / (p.fnomin * p.lfzo)
        self._dfz = self._load - 1
        self._dpi = p.inflpres / p.nompres - 1 if p.inflpres and p.nompres else 0.0
        self._gamma = ca.sin(inclination) if self._is_new else inclination
        self.along, self.across = self._longitudinal(), self._lateral()

    def friction(self, kappa: Expr, alpha: Expr) -> tuple[Expr, Expr]:
        """Fx/Fz and Fy/Fz in combined slip."""
        p = self._p
        if p.rbx1 and p.rcx1 and p.rby1 and p.rcy1:
            return self._weighted(kappa, alpha)
        return self._on_ellipse(kappa, alpha)

    def _longitudinal(self) -> Curve:
        p, dfz, dpi = self._p, self._dfz, self._dpi
        gamma = self._inclination * (1.0 if self._is_new else p.lgax)
        d = (p.pdx1 + p.pdx2 * dfz) * (1 + p.ppx3 * dpi + p.ppx4 * dpi**2) * (1 - p.pdx3 * gamma**2)
        stiffness = (p.pkx1 + p.pkx2 * dfz) * ca.exp(p.pkx3 * dfz)
        stiffness *= (1 + p.ppx1 * dpi + p.ppx2 * dpi**2) * p.lkx
        e = (p.pex1 + p.pex2 * dfz + p.pex3 * dfz**2) * p.lex
        shift, lift = (p.phx1 + p.phx2 * dfz) * p.lhx, (p.pvx1 + p.pvx2 * dfz) * p.lvx * p.lmux
        return Curve(stiffness, p.pcx1 * p.lcx, d * p.lmux, e, e * p.pex4, shift, lift)

    def _lateral(self) -> Curve:
        p, dfz, dpi = self._p, self._dfz, self._dpi
        gamma = self._gamma * (1.0 if self._is_new else p.lgay)
        d = (p.pdy1 + p.pdy2 * dfz) * (1 + p.ppy3 * dpi + p.ppy4 * dpi**2) * (1 - p.pdy3 * gamma**2)
        saturation = (p.pky2 + p.pky5 * gamma**2) * (1 + p.ppy2 * dpi)
        stiffness = p.pky1 * (1 + p.ppy1 * dpi) * (1 - p.pky3 * _smooth_abs(gamma)) * p.lky
        stiffness *= ca.sin(p.pky4 * ca.atan(self._load / saturation)) / self._load
        camber_lift = (p.pvy3 + p.pvy4 * dfz) * gamma * p.lkyc * p.lmuy
        camber_shift = p.phy3 * gamma * p.lkyc
        if self._is_new:
            thrust = (p.pky6 + p.pky7 * dfz) * (1 + p.ppy5 * dpi) * p.lkyc * gamma
            camber_shift = (thrust - camber_lift) / stiffness
        e = (p.pey1 + p.pey2 * dfz) * p.ley
        curvature = e * (1 + p.pey5 * gamma**2), e * (p.pey3 + p.pey4 * gamma)
        shift = (p.phy1 + p.phy2 * dfz) * p.lhy + camber_shift
        lift = (p.pvy1 + p.pvy2 * dfz) * p.lvy * p.lmuy + camber_lift
        return Curve(stiffness, p.pcy1 * p.lcy, d * p.lmuy, *curvature, shift, lift)

    def _weighted(self, kappa: Expr, alpha: Expr) -> tuple[Expr, Expr]:
        p, dfz, gamma = self._p, self._dfz, self._gamma
        b = (p.rbx1 + p.rbx3 * gamma**2) * _cos_atan(p.rbx2 * kappa) * p.lxal
        weight_x = _weight(alpha, p.rhx1, b, p.rcx1, p.rex1 + p.rex2 * dfz)
        b = (p.rby1 + p.rby4 * gamma**2) * _cos_atan(p.rby2 * (alpha - p.rby3)) * p.lyka
        weight_y = _weight(kappa, p.rhy1 + p.rhy2 * dfz, b, p.rcy1, p.rey1 + p.rey2 * dfz)
        induced = self.across.d * (p.rvy1 + p.rvy2 * dfz + p.rvy3 * gamma) * p.lvyka
        induced *= _cos_atan(p.rvy4 * alpha) * ca.sin(p.rvy5 * ca.atan(p.rvy6 * kappa))
        return weight_x * self.along.at(kappa), weight_y * self.across.at(alpha) + induced

    def _on_ellipse(self, kappa: Expr, alpha: Expr) -> tuple[Expr, Expr]:
        """Both curves are read at the length of the slips over their peak values, and shared."""
        curves = self.along, self.across
        slips = [(x + c.shift) / c.peak_slip for x, c in zip((kappa, alpha), curves, strict=True)]
        rho = soft_norm(slips[0], slips[1], 1e-4)
        fx, fy = (
            x / rho * curve.rise(rho * curve.peak_slip, x / rho) + curve.lift
            for x, curve in zip(slips, curves, strict=True)
        )
        return fx, fy


def _weight(slip: Expr, shift: Expr, b: Expr, c: Expr, e: Expr) -> Expr:
    e = ca.fmin(e, 1)
    return ca.cos(phase(b * (slip + shift), c, e)) / ca.cos(phase(b * shift, c, e))


def _cos_atan(x: Expr) -> Expr:
    return 1 / ca.sqrt(1 + x**2)


def _smooth_abs(angle: Expr) -> Expr:
    return angle * ca.tanh(angle / 0.004)
