{{/*
Signs a token as 'gpuplace token --role ROLE --ttl never' does, byte for byte. The same secret thus always gives the same
tokens, and neither a hook nor a pod with rights to the cluster's API is needed to make them.
Takes a list: the secret, then the role.
*/}}
{{- define "gpuplace.token" -}}
{{- $header := include "gpuplace.base64url" `{"alg":"HS256","typ":"JWT"}` -}}
{{- $claims := include "gpuplace.base64url" (printf `{"iss":"gpuplace","role":"%s"}` (last .)) -}}
{{- $signed := printf "%s.%s" $header $claims -}}
{{ $signed }}.{{ include "gpuplace.hmac" (list (sha256sum (first .)) $signed) | include "gpuplace.base64url" }}
{{- end -}}

{{/* HMAC-SHA256 (RFC 2104), which Helm lacks. Takes a list: a key of 32 bytes in hex, then the message. */}}
{{- define "gpuplace.hmac" -}}
{{- $key := print (first .) (repeat 64 "0") -}}
{{- $inner := include "gpuplace.xor" (list $key "32107654ba98fedc" "67452301efcdab89") | include "gpuplace.bytes" -}}
{{- $outer := include "gpuplace.xor" (list $key "54761032dcfe98ba" "cdef89ab45670123") | include "gpuplace.bytes" -}}
{{- $digest := print $inner (last .) | sha256sum | include "gpuplace.bytes" -}}
{{- print $outer $digest | sha256sum | include "gpuplace.bytes" -}}
{{- end -}}

{{/*
Each byte of some hex, XORed with one constant: above, 0x36 and 0x5c. Takes a list: the hex, then what the digits 0 to f
become in a byte's first place, and in its second.
*/}}
{{- define "gpuplace.xor" -}}
{{- range $place, $digit := splitList "" (first .) -}}
{{- index (index $ (add1 (mod $place 2)) | splitList "") (print "0x" $digit | int) -}}
{{- end -}}
{{- end -}}

{{/* The bytes of some hex. Helm decodes hex only in a URL's escapes. */}}
{{- define "gpuplace.bytes" -}}
{{- (regexReplaceAll ".." . "%${0}" | print "/" | urlParse).path | trimPrefix "/" -}}
{{- end -}}

{{- define "gpuplace.base64url" -}}
{{- b64enc . | replace "+" "-" | replace "/" "_" | replace "=" "" -}}
{{- end -}}
