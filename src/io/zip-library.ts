/** The libraries that zip.ts needs. They are large, so this module is loaded on demand. */
export { default as zlib } from "node:zlib";
export { Reader, ZipReader, ZipWriter } from "@zip.js/zip.js/lib/zip-core-custom.js";
export { deflated, inflated } from "./deflate.ts";
