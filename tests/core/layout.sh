# shellcheck shell=bash
# Functions that read and edit an OCI layout with one image, in ways that no honest tool offers.

# usage: blob_file LAYOUT DIGEST
blob_file() { echo "$1/blobs/sha256/${2#sha256:}"; }
manifest_digest() { jq -r '.manifests[0].digest' "$1/index.json"; }
manifest_file() { blob_file "$1" "$(manifest_digest "$1")"; }
config_file() { blob_file "$1" "$(jq -r .config.digest "$(manifest_file "$1")")"; }

# usage: layer_digest LAYOUT N; likewise layer_file. The top layer is -1.
layer_digest() { jq -r ".layers[$2].digest" "$(manifest_file "$1")"; }
layer_file() { blob_file "$1" "$(layer_digest "$1" "$2")"; }

# usage: add_blob LAYOUT <BYTES. Prints the digest and size as JSON.
add_blob() {
    local digest
    cat >"$1/new-blob"
    digest=sha256:$(sha256sum <"$1/new-blob" | cut -c-64)
    echo "{\"digest\": \"$digest\", \"size\": $(stat -c %s "$1/new-blob")}"
    mv "$1/new-blob" "$(blob_file "$1" "$digest")"
}

# usage: edit_index LAYOUT JQ-FILTER; likewise edit_manifest and edit_config
edit_index() { jq -c "$2" "$1/index.json" >"$1/new-index" && mv "$1/new-index" "$1/index.json"; }
edit_manifest() { edit_index "$1" ".manifests[0] += $(jq -c "$2" "$(manifest_file "$1")" | add_blob "$1")"; }
edit_config() { edit_manifest "$1" ".config += $(jq -c "$2" "$(config_file "$1")" | add_blob "$1")"; }

# usage: recompress LAYOUT MEDIA-TYPE-SUFFIX COMMAND...
recompress() {
    local layer blob
    for layer in $(jq '.layers | keys[]' "$(manifest_file "$1")"); do
        blob=$(zcat "$(layer_file "$1" "$layer")" | "${@:3}" | add_blob "$1")
        edit_manifest "$1" ".layers[$layer] += $blob + {mediaType: \"application/vnd.oci.image.layer.v1.tar$2\"}"
    done
}

# usage: flip_byte FILE. Changes the one in the middle.
flip_byte() {
    python3 -c 'import sys; f = open(sys.argv[1], "r+b"); d = bytearray(f.read()); d[len(d) // 2] ^= 1; f.seek(0); f.write(d)' "$1"
}
