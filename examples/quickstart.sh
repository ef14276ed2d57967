#!/usr/bin/env bash
# Upload a table, fit least squares and predict, with curl. Usage: quickstart.sh [URL]
set -euo pipefail
url=${1:-${NEARFIT_URL:-http://127.0.0.1:8000}}

call() {
  curl --silent --show-error --fail-with-body --write-out '\n' \
    ${NEARFIT_KEY:+--header "Authorization: Bearer $NEARFIT_KEY"} "$@"
}

call "$url/v1/datasets/homes" --upload-file "$(dirname "$0")/homes.csv"

call "$url/v1/models" --data '{
  "name": "price", "dataset": "homes", "target": "price",
  "kind": "linear", "features": ["area", "age"]
}'

call "$url/v1/models/price/predict" --data '{"rows": [{"area": 90, "age": 15}], "interval": 0.95}'
