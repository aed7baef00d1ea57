"""Paths start at the blueprint's folder."""

import base64
import hashlib
import posixpath

from components.core.files import Files


def basename(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


def dirname(path: str) -> str:
    return posixpath.normpath(posixpath.dirname(path)).replace("//", "/")


def file(files: Files, path: str) -> str:
    return files.read(path).text()


def filebase64(files: Files, path: str) -> str:
    return base64.b64encode(files.read(path).content).decode()


def fileexists(files: Files, path: str) -> bool:
    return files.exists(path)


def filemd5(files: Files, path: str) -> str:
    return hashlib.md5(files.read(path).content, usedforsecurity=False).hexdigest()


def filesha1(files: Files, path: str) -> str:
    return hashlib.sha1(files.read(path).content, usedforsecurity=False).hexdigest()


def filesha256(files: Files, path: str) -> str:
    return hashlib.sha256(files.read(path).content).hexdigest()


def filesha512(files: Files, path: str) -> str:
    return hashlib.sha512(files.read(path).content).hexdigest()


def ghpc_stage(path: str) -> str:
    """Settings that name a file already read it from there, so nothing is copied."""
    return path
