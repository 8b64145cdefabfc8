# Paste this at https://api.slack.com/apps: "Create New App", then "From a manifest".
# It uses Socket Mode, which needs no public address. For HTTP, set socket_mode_enabled to false
# and fill in both request_url lines.
display_information:
  name: Baton
  description: Researches a company and drafts a note, which a person approves before it is sent.
features:
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Baton
    always_online: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      - im:history
settings:
  event_subscriptions:
    # request_url: https://baton.example.com/slack/events
    bot_events:
      - app_mention
      - message.im
  interactivity:
    is_enabled: true
    # request_url: https://baton.example.com/slack/events
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
