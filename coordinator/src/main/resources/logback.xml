<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- Standard output is kept for the one line that says where the service listens. -->
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX",UTC} %-5level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <logger name="io.gpuplace" level="INFO"/>
  <!-- These repeat, for each connection, an outage that is logged once; or a failure to start that main explains. -->
  <logger name="com.zaxxer.hikari" level="OFF"/>
  <logger name="org.springframework.boot.SpringApplication" level="OFF"/>
  <logger name="org.springframework.boot.diagnostics" level="OFF"/>
  <logger name="org.springframework.boot.web.server" level="ERROR"/>
  <logger name="org.springframework.web.servlet" level="ERROR"/>
  <logger name="org.flywaydb" level="ERROR"/>
  <!-- Tomcat quotes a malformed header, which may hold a token. -->
  <logger name="org.apache.coyote" level="WARN"/>
  <root level="WARN">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
