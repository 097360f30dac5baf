# An example for Alertmanager: everything to chat, and what is critical also by mail. Put in your own addresses.
global:
  slack_api_url: https://chat.example.org/hooks/SECRET # Slack's incoming webhook, or Mattermost's or Rocket.Chat's
  smtp_smarthost: mail.example.org:587
  smtp_from: gpuplace@example.org
  smtp_require_tls: true

route:
  receiver: chat
  # One message for a node, however many of its GPUs a fault takes.
  group_by: [alertname, node]
  group_wait: 30s
  repeat_interval: 12h
  routes:
    - {matchers: [severity = info], receiver: nobody}
    - {matchers: [severity = critical], receiver: mail, continue: true}
    - {receiver: chat}

receivers:
  - name: nobody
  - name: chat
    slack_configs:
      - channel: "#gpus"
        send_resolved: true
        title: "{{ .Status | toUpper }}: {{ .GroupLabels.alertname }} {{ .GroupLabels.node }}"
        # Users choose their jobs' ids, and chat takes <...> for a mention or a link.
        text: >-
          {{ range .Alerts }}{{ .Annotations.summary }}
          {{ .Annotations.description | reReplaceAll "<" "&lt;" }}{{ "\n" }}{{ end }}
  - name: mail
    email_configs:
      - to: gpu-admins@example.org
        headers: {Subject: "{{ .GroupLabels.alertname }} {{ .GroupLabels.node }}"}
        html: ""
        text: |
          {{ range .Alerts }}{{ .Annotations.summary }}
          {{ .Annotations.description }}
          What to do: {{ .Annotations.runbook_url }}

          {{ end }}
