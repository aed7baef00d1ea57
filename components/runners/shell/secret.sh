# shellcheck shell=bash
# projects/PROJECT/secrets/NAME/versions/VERSION. The secret is in no argument, and in no file but its own.
secret() {
  local token reply
  local account=http://metadata.google.internal/computeMetadata/v1/instance/service-accounts/default
  # A new grant takes a while to reach the secret.
  for _ in {1..12}; do
    token=$(curl -fsS -m 30 --noproxy '*' -H Metadata-Flavor:Google "$account/token") &&
      token=$(printf %s "$token" | sed -n 's/.*"access_token" *: *"\([^"]*\)".*/\1/p') &&
      reply=$(printf 'header = "Authorization: Bearer %s"' "$token" |
        curl -fsS -m 60 -K - "https://secretmanager.googleapis.com/v1/$1:access") && break
    reply=
    sleep 10
  done
  if [[ $reply != *'"data"'* ]]; then
    echo "hpcstack: cannot read $1. Has this VM's account roles/secretmanager.secretAccessor on it?" >&2
    return 1
  fi
  printf %s "$reply" | sed -n 's/.*"data" *: *"\([^"]*\)".*/\1/p' | base64 -d
}
