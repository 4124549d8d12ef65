"""The same jobs in NumPy, SciPy and CuPy."""
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.fft
import scipy.signal


def frames_of(xp, x, size, hop):
    padded = xp.pad(x, size // 2, "reflect")
    shape = ((len(padded) - size) // hop + 1, size)
    return xp.lib.stride_tricks.as_strided(padded, shape, (hop * x.itemsize, x.itemsize))


def spectrogram(x, window, hop, workers, out):
    """The usual way: each step on all frames at once."""
    spectra = scipy.fft.rfft(frames_of(np, x, len(window), hop) * window, workers=workers)
    return np.square(np.abs(spectra, out=out), out=out)


def blocked_spectrogram(x, window, hop, workers, out):
    """The quickest way that we found: every step on a few frames in cache, in each of some threads."""
    frames = frames_of(np, x, len(window), hop)
    count = 2**17 // len(window)

    def work(share):
        for start in share:
            block = out[start : start + count]
            spectra = scipy.fft.rfft(frames[start : start + count] * window)
            np.square(np.abs(spectra, out=block), out=block)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, np.array_split(np.arange(0, len(frames), count), workers)))
    return out


def inverse_stft(window, hop, count):
    """Returns a function that adds up `count` frames a hop's width at a time, where SciPy's loops over them."""
    size = len(window)

    def overlapped(frames):
        total = np.zeros((count + size // hop + 1, hop), window.dtype)
        for k, start in enumerate(range(0, size, hop)):
            part = frames[:, start : start + hop]
            total[k : k + count, : part.shape[1]] += part
        return total.ravel()[size // 2 :][: (count - 1) * hop]

    weights = overlapped(np.broadcast_to(window**2, (count, size)))
    return lambda spectra: overlapped(scipy.fft.irfft(spectra) * window) / weights


def cupy_spectrogram(x, window, hop):
    """Returns a function that computes it, from and to the GPU's memory."""
    import cupy

    x, window = cupy.asarray(x), cupy.asarray(window)
    formula = "p = z.real() * z.real() + z.imag() * z.imag()"
    power = cupy.ElementwiseKernel("complex64 z", "float32 p", formula, "power")

    def run():
        result = power(cupy.fft.rfft(frames_of(cupy, x, len(window), hop) * window))
        cupy.cuda.Device().synchronize()
        return result

    return run


def richardson_lucy(image, blur, blur_back, iterations):
    estimate = np.full_like(image, 0.5)
    for _ in range(iterations):
        estimate *= blur_back(image / blur(estimate))
    return estimate


def by_fftconvolve(shape, psf):
    return lambda x: scipy.signal.fftconvolve(x, psf, "same")


def by_kept_spectrum(shape, psf):
    padded = [scipy.fft.next_fast_len(n + m // 2, True) for n, m in zip(shape, psf.shape)]
    crop = tuple(slice(m // 2, m // 2 + n) for n, m in zip(shape, psf.shape))
    spectrum = scipy.fft.rfftn(psf, padded)

    def convolve(x):
        product = scipy.fft.rfftn(x, padded)
        product *= spectrum
        return scipy.fft.irfftn(product, padded, overwrite_x=True)[crop]

    return convolve
