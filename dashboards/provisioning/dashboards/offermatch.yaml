apiVersion: 1
providers:
  - name: offermatch
    type: file
    options:
      path: /etc/offermatch/dashboards
