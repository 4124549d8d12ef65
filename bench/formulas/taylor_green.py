"""The steps of examples/taylor-green.ts for NumPy, JAX and CuPy, with all tables made beforehand."""
import functools
import os

import numpy as np

VISCOSITY, TIME_STEP = 1 / 1600, 0.01
STAGES = [(1 / 6, 1 / 2), (1 / 3, 1 / 2), (1 / 3, 1), (1 / 6, None)]


def cross(a0, a1, a2, b0, b1, b2):
    c0, c1, c2 = a1 * b2, a2 * b0, a0 * b1
    c0 -= a2 * b1
    c1 -= a0 * b2
    c2 -= a1 * b0
    return c0, c1, c2


def slopes(f0, f1, f2, u0, u1, u2, k0, k1, k2, is_kept, inverse_square, damping):
    pressure = f0 * k0
    pressure += f1 * k1
    pressure += f2 * k2
    pressure *= inverse_square

    def slope(f, u, k):
        result = f - k * pressure
        result *= is_kept
        result -= damping * u
        return result

    return slope(f0, u0, k0), slope(f1, u1, k1), slope(f2, u2, k2)


def along(start, slope, time):
    result = slope * time
    result += start
    return result


class Flow:
    """`fuse` is applied to each element-wise function, and `jit` to the whole step."""

    def __init__(self, side, xp, rfftn, irfftn, wait, fuse=lambda f: f, jit=lambda f: f):
        self.irfftn, self.wait = irfftn, wait
        x, y, z = np.ogrid[:side, :side, :side]
        x, y, z = (2 * np.pi * i / side for i in (x, y, z))
        u = [np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z), 0 * (x + y + z)]
        self.u = [rfftn(xp.asarray(part)) for part in u]

        signed = np.fft.fftfreq(side, 1 / side)
        k = np.meshgrid(signed, signed, np.arange(side // 2 + 1.0), indexing="ij", sparse=True)
        square = sum(part**2 for part in k)
        is_kept = functools.reduce(np.multiply, (abs(part) < 2 / 3 * (side // 2 + 1) for part in k))
        tables = [*k, is_kept * 1.0, 1 / np.maximum(square, 1), VISCOSITY * square]
        tables, ik = [xp.asarray(each) for each in tables], [xp.asarray(1j * part) for part in k]
        cross_of, slopes_of, move = fuse(cross), fuse(slopes), fuse(along)

        def step(start):
            u = total = start
            for weight, reach in STAGES:
                on_grid = [irfftn(part) for part in (*u, *cross_of(*ik, *u))]
                slope = slopes_of(*(rfftn(part) for part in cross_of(*on_grid)), *u, *tables)
                total = [move(a, b, weight * TIME_STEP) for a, b in zip(total, slope)]
                if reach:
                    u = [move(a, b, reach * TIME_STEP) for a, b in zip(start, slope)]
            return total

        self.next = jit(step)

    def step(self):
        self.u = self.next(self.u)
        self.wait(self.u)

    def energy(self):
        return sum(float((self.irfftn(part) ** 2).mean()) for part in self.u) / 2


def with_numpy(side, threads):
    import scipy.fft

    rfftn, irfftn = (functools.partial(f, workers=threads) for f in (scipy.fft.rfftn, scipy.fft.irfftn))
    return Flow(side, np, rfftn, irfftn, lambda u: None)


def with_jax(side, threads):
    # XLA starts a thread for each core that it may run on, and has no other setting for that.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    fft, jit = jax.numpy.fft, functools.partial(jax.jit, donate_argnums=0)
    return Flow(side, jax.numpy, fft.rfftn, fft.irfftn, jax.block_until_ready, jit=jit)


def with_cupy(side, fuses):
    import cupy

    wait = lambda u: cupy.cuda.runtime.deviceSynchronize()
    fuse = cupy.fuse if fuses else lambda f: f
    return Flow(side, cupy, cupy.fft.rfftn, cupy.fft.irfftn, wait, fuse)
